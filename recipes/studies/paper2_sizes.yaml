# medcls study paper2_sizes
# The second paper's Tables 4 and 5, and Figures 5 and 6.
title: Sentence roles, by training size
axes:
  corpus:
    RCT-20k: {data.name: pubmed_20k_rct}
    RCT-200k: {data.name: pubmed_200k_rct}
  method:
    no-prompt: {recipe: pubmed_rct_finetune}
    t1: {recipe: pubmed_rct_t1}
    t2: {recipe: pubmed_rct_t2}
    t3: {recipe: pubmed_rct_t3}
    t4: {recipe: pubmed_rct_t4}
    t5: {recipe: pubmed_rct_t5}
    hsln: {recipe: pubmed_rct_hsln}
  data.fraction: [0.05, 0.1, 0.2, 0.5, 1]  # the first abstracts, whole
metric: weighted_f1
compare: method
paper:
  source: second paper, Tables 4 and 5
  test_sizes: {pubmed_20k_rct: 30135, pubmed_200k_rct: 29493}
  scores:
    RCT-20k:
      no-prompt: [0.8564, 0.8620, 0.8724, 0.8733, 0.8747]
      t1: [0.8606, 0.8686, 0.8713, 0.8716, 0.8775]
      t2: [0.8555, 0.8620, 0.8682, 0.8731, 0.8770]
      t3: [0.8928, 0.8978, 0.9038, 0.9081, 0.9122]
      t4: [0.8863, 0.8996, 0.9102, 0.9265, 0.9342]
      t5: [0.9146, 0.9211, 0.9266, 0.9335, 0.9401]
      hsln: [0.8858, 0.9019, 0.9117, 0.9127, 0.9263]
    RCT-200k:
      no-prompt: [0.8798, 0.8822, 0.8846, 0.8859, 0.8909]
      t1: [0.8811, 0.8848, 0.8855, 0.8893, 0.8917]
      t2: [0.8796, 0.8825, 0.8827, 0.8909, 0.8921]
      t3: [0.9111, 0.9129, 0.9155, 0.9207, 0.9224]
      t4: [0.9276, 0.9336, 0.9396, 0.9450, 0.9478]
      t5: [0.9369, 0.9385, 0.9440, 0.9469, 0.9508]
      hsln: [0.9255, 0.9264, 0.9275, 0.9332, 0.9332]
