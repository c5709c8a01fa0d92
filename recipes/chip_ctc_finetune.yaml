# medcls run chip_ctc_finetune
# The paper's baseline: a new linear layer on [CLS].
extends: chip_ctc_mts
head: linear
template: "{text}"
