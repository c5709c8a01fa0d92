# medcls run pubmed_os_t5 data.dir=data/pubmed_20k_os
# pubmed_rct_t5 on PubMed 20k OS, which `medcls corpus` builds.
extends: pubmed_rct_t5
data:
  name: pubmed_20k_os
