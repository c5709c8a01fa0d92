# medcls run pubmed_rct_distil
# Three of MiniLM's layers that learn from a finished pubmed_rct_joint, or from any other teacher=FOLDER.
extends: pubmed_rct_joint
teacher: runs/pubmed_rct_joint
backbone: sentence-transformers/all-MiniLM-L6-v2
layers: 3
transitions: 0.5  # the teacher's scores hold its own chain already
train:
  epochs: 5
  lr: 5e-4
