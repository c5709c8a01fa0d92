# medcls run pubmed_rct_ngrams data.unlabelled=abstracts.jsonl
# The recipe of the model `roles`: n-grams that learn from a finished pubmed_rct_quick, or from any other
# teacher=FOLDER. tools/build_roles.py gives it the data of the model that ships in the package.
head: ngrams
teacher: runs/pubmed_rct_quick
data:
  name: pubmed_20k_rct
  fraction: 0.1
teaching:
  temperature: 1
seed: 42
