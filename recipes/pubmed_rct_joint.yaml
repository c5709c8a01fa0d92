# medcls run pubmed_rct_joint
# The default for abstracts: a slot before every sentence, so one pass labels a whole abstract.
backbone: microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract
head: mlm
template: "{label} {text} {...}"
data:
  name: pubmed_20k_rct
train:
  epochs: 3
seed: 42
