# medcls run pubmed_os_hsln data.dir=data/pubmed_20k_os
# pubmed_rct_hsln on PubMed 20k OS, which `medcls corpus` builds.
extends: pubmed_rct_hsln
data:
  name: pubmed_20k_os
