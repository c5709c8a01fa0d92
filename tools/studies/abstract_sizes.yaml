# medcls study tools/studies/abstract_sizes.yaml
# paper2_sizes, scaled to a CPU. Run it beside a folder `trial_abstracts` in the PubMed RCT layout.
title: Sentence roles from few abstracts
settings:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  data.train: trial_abstracts/train.txt  # no dev file: validating templates 4 and 5 would outlast their training
  data.test: trial_abstracts/test.txt
axes:
  method:
    no-prompt:
      {recipe: pubmed_rct_finetune, train: &quick {epochs: 2, lr: 2e-4, schedule: linear, warmup: 0.1, patience: null}}
    t1: {recipe: pubmed_rct_t1, train: *quick}
    t2: {recipe: pubmed_rct_t2, train: *quick}
    t3: {recipe: pubmed_rct_t3, train: *quick}
    t4: {recipe: pubmed_rct_t4, train: *quick}
    t5: {recipe: pubmed_rct_t5, train: *quick}
    joint: {recipe: pubmed_rct_joint, train.epochs: 10}
    hsln: {recipe: pubmed_rct_hsln, train: {batch_size: 4, patience: null}}
    tfidf: {recipe: pubmed_rct_hsln, head: tfidf, train.patience: null}
  data.fraction: [0.01, 0.03]
metric: weighted_f1
compare: method
