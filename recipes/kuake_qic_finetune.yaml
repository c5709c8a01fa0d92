# medcls run kuake_qic_finetune
# The paper's baseline: a new linear layer on [CLS].
extends: kuake_qic_mts
head: linear
template: "{text}"
