# medcls run chip_ctc_mlm
# The paper's BERT prompt. ERNIE-Health is a discriminator with no MLM head, so BERT is the default here.
extends: chip_ctc_mts
backbone: google-bert/bert-base-chinese
head: mlm
