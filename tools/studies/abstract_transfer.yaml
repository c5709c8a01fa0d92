# medcls study tools/studies/abstract_transfer.yaml
# paper2_transfer, scaled to a CPU. Run it beside the folders `trial_abstracts` and `biorc800`.
title: Transfer between trials and BIORC800
settings:
  backbone: sentence-transformers/all-MiniLM-L6-v2
tests:
  trials: {data.test: trial_abstracts/test.txt}
  BIORC800: {data.test: biorc800/test.jsonl, data.ignore_labels: [OTHER]}
axes:
  corpus:  # about 480 abstracts each
    trials: {data: {train: trial_abstracts/train.txt, dev: trial_abstracts/dev.txt, fraction: 0.25}}
    BIORC800: {data: {train: biorc800/train.jsonl, dev: biorc800/dev.jsonl, ignore_labels: [OTHER]}}
  method:
    joint: {recipe: pubmed_rct_joint}
    hsln: {recipe: pubmed_rct_hsln, train.batch_size: 16}
    tfidf: {recipe: pubmed_rct_hsln, head: tfidf, train.patience: null}
metric: weighted_f1
