# medcls run pubmed_rct_t2
# Template 2: the sentence, then a statement about it.
extends: pubmed_rct_t1
template: "{text} This sentence belongs to the {label} section."
