# medcls run pubmed_200k_hsln
# pubmed_rct_hsln on PubMed 200k RCT.
extends: pubmed_rct_hsln
data:
  name: pubmed_200k_rct
