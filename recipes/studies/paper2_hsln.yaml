# medcls study paper2_hsln hsln.vectors=word2vec.bin
# The second paper's Table 3. Without hsln.vectors, HSLN learns its own.
title: HSLN, class by class
settings:
  recipe: pubmed_rct_hsln
axes:
  corpus:
    RCT-20k: {data.name: pubmed_20k_rct}
    RCT-200k: {data.name: pubmed_200k_rct}
metric: weighted_f1
per_class: true
paper:
  source: second paper, Table 3
  test_sizes: {pubmed_20k_rct: 30135, pubmed_200k_rct: 29493}
  scores: [0.9263, 0.9332]
  classes:  # precision, recall, F1
    RCT-20k:
      OBJECTIVE: [0.7197, 0.7218, 0.7207]
      BACKGROUND: [0.8135, 0.8048, 0.8091]
      METHODS: [0.9567, 0.9727, 0.9646]
      CONCLUSIONS: [0.9744, 0.9591, 0.9667]
      RESULTS: [0.9645, 0.9583, 0.9614]
      Weighted average: [0.9263, 0.9264, 0.9263]
    RCT-200k:
      OBJECTIVE: [0.7293, 0.7989, 0.7625]
      BACKGROUND: [0.8009, 0.7221, 0.7595]
      METHODS: [0.9615, 0.9797, 0.9705]
      CONCLUSIONS: [0.9759, 0.9600, 0.9679]
      RESULTS: [0.9712, 0.9638, 0.9675]
      Weighted average: [0.9338, 0.9334, 0.9332]
