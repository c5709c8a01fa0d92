# medcls run kuake_qic_mlm
# The paper's BERT prompt. ERNIE-Health is a discriminator with no MLM head, so BERT is the default here.
extends: kuake_qic_mts
backbone: google-bert/bert-base-chinese
head: mlm
