# medcls run pubmed_rct_finetune
# The paper's no-prompt baseline: a linear layer on [CLS], each sentence alone.
extends: pubmed_rct_t1
head: linear
template: "{text}"
