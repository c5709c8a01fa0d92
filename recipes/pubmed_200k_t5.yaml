# medcls run pubmed_200k_t5
# pubmed_rct_t5 on PubMed 200k RCT.
extends: pubmed_rct_t5
data:
  name: pubmed_200k_rct
