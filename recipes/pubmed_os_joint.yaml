# medcls run pubmed_os_joint data.dir=data/pubmed_20k_os
# pubmed_rct_joint on PubMed 20k OS, which `medcls corpus` builds.
extends: pubmed_rct_joint
data:
  name: pubmed_20k_os
