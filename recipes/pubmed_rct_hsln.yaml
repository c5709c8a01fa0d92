# medcls run pubmed_rct_hsln hsln.vectors=word2vec.bin
# HSLN (Jin and Szolovits 2018), the second paper's baseline, whose defaults are its authors' settings.
# Without hsln.vectors it learns its own.
head: hsln
data:
  name: pubmed_20k_rct
train:
  epochs: 20
  patience: 5
seed: 42
