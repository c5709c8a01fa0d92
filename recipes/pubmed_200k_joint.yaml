# medcls run pubmed_200k_joint
# pubmed_rct_joint on PubMed 200k RCT.
extends: pubmed_rct_joint
data:
  name: pubmed_200k_rct
