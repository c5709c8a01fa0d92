# medcls run pubmed_rct_quick
# A usable model on a laptop's CPU: MiniLM on a tenth of PubMed 20k RCT.
extends: pubmed_rct_unstructured
backbone: sentence-transformers/all-MiniLM-L6-v2
data:
  fraction: 0.1
