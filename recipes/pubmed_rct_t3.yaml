# medcls run pubmed_rct_t3
# Template 3: the previous sentence. Before the first stands the title, if data.titles or the input has one.
extends: pubmed_rct_t1
template: "{previous} {label}: {text}"
