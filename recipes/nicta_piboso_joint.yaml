# medcls run nicta_piboso_joint
# The joint template on NICTA-PIBOSO's six roles.
extends: pubmed_rct_joint
data:
  name: nicta_piboso
train:
  epochs: 5
