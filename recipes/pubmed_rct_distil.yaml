# medcls run pubmed_rct_distil
# Two of MiniLM's layers that learn from a finished pubmed_rct_joint, or from any other teacher=FOLDER.
extends: pubmed_rct_joint
teacher: runs/pubmed_rct_joint
backbone: sentence-transformers/all-MiniLM-L6-v2
layers: 2
transitions: 0.5  # the teacher's scores hold its own chain already
train:
  lr: 4e-4
teaching:
  splices: 0.5
