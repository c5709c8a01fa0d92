# medcls run pubmed_rct_t1
# The second paper's template 1, with its settings. Its other templates extend this recipe.
backbone: microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract
head: mlm
template: "{label}: {text}"
max_length: 512
data:
  name: pubmed_20k_rct
train:
  epochs: 20  # the paper sets no limit; patience ends the run
  patience: 2
  lr: 1e-6
  schedule: constant
  warmup: 0
  batch_size: 8
seed: 42
