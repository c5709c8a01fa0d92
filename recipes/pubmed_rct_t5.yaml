# medcls run pubmed_rct_t5
# Template 5, the paper's best: the whole abstract for each sentence. As in its code, no colon follows the slot.
extends: pubmed_rct_t1
template: "<Begin>{before} {label} {text} {after}<End>"
