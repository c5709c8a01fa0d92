# medcls run pubmed_rct_joint_linear
# Context without a prompt: a new linear layer on the joint template's slots.
extends: pubmed_rct_joint
head: linear
