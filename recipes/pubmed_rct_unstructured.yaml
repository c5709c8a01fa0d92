# medcls run pubmed_rct_unstructured
# For labelling real abstracts, most of which have no headings: it learns what a sentence does,
# where pubmed_rct_joint learns which heading its authors would put it under.
extends: pubmed_rct_joint
train:
  loose_headings: true
  drop_sentences: 0.2
transitions: 0.5
