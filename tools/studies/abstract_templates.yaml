# medcls study tools/studies/abstract_templates.yaml
# One column of paper2_sizes, scaled to a CPU. Run it beside a folder `trial_abstracts` in the PubMed RCT layout.
# test163.txt holds the first 163 abstracts of test.txt: awk '/^###/ {n++} n <= 163' test.txt >test163.txt
# To repeat the tuning, add train.lr=5e-5,2e-4 data.test=FILE, with the first 50 abstracts of dev.txt in FILE.
title: Templates on equal terms, with 57 abstracts
settings:
  backbone: google-bert/bert-base-uncased
  layers: 4
  transitions: 0
  data:  # no dev file: scoring templates 4 and 5 after each epoch would nearly double their time
    train: trial_abstracts/train.txt
    test: trial_abstracts/test163.txt
    fraction: 0.03
    calibration: 0
  train: {epochs: 3, lr: 2e-4, freeze: 2, schedule: linear, warmup: 0.1, patience: null}
axes:
  method:
    no-prompt: {recipe: pubmed_rct_finetune}
    t1: {recipe: pubmed_rct_t1}
    t2: {recipe: pubmed_rct_t2}
    t3: {recipe: pubmed_rct_t3}
    t4: {recipe: pubmed_rct_t4}
    t4-short: {recipe: pubmed_rct_t4, max_length: 128}
    t5: {recipe: pubmed_rct_t5}
    joint: {recipe: pubmed_rct_joint, train.batch_size: 1}  # one abstract is nearest to the others' eight sentences
metric: weighted_f1
compare: method
