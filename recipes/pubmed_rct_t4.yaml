# medcls run pubmed_rct_t4
# Template 4: the title and the abstract, then a statement about the sentence.
extends: pubmed_rct_t1
template: 'In {abstract} The sentence "{text}" belongs to the {label} section.'
