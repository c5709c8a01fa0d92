# medcls study paper2_transfer data.dir.pubmed_20k_os=FOLDER
# The second paper's Tables 6 and 7, and Figures 7 and 8. `medcls corpus` builds the observational corpus.
title: Transfer between trials and observational studies
tests:
  RCT: {data.name: pubmed_20k_rct}
  OS: {data.name: pubmed_20k_os}
axes:
  corpus:
    RCT: {data.name: pubmed_20k_rct}
    OS: {data.name: pubmed_20k_os}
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
  source: second paper, Tables 6 and 7
  test_sizes: {pubmed_20k_rct: 30135}  # its OS corpus was never published, so ours always differs
  scores:  # by test set, then by training corpus
    OS:
      RCT:
        no-prompt: [0.8378, 0.8384, 0.8411, 0.8441, 0.8422]
        t1: [0.8392, 0.8396, 0.8445, 0.8441, 0.8510]
        t2: [0.8234, 0.8347, 0.8416, 0.8417, 0.8454]
        t3: [0.8681, 0.8741, 0.8763, 0.8781, 0.8832]
        t4: [0.8514, 0.8723, 0.8821, 0.8971, 0.8999]
        t5: [0.8905, 0.8971, 0.9025, 0.9055, 0.9065]
        hsln: [0.8306, 0.8528, 0.8643, 0.8697, 0.8732]
    RCT:
      OS:
        no-prompt: [0.8485, 0.8524, 0.8583, 0.8655, 0.8690]
        t1: [0.8497, 0.8544, 0.8627, 0.8667, 0.8669]
        t2: [0.8465, 0.8512, 0.8560, 0.8649, 0.8655]
        t3: [0.8814, 0.8880, 0.8899, 0.8968, 0.9003]
        t4: [0.8652, 0.8735, 0.8855, 0.9060, 0.9128]
        t5: [0.9001, 0.9021, 0.9027, 0.9104, 0.9203]
        hsln: [0.8582, 0.8668, 0.8752, 0.8788, 0.8921]
