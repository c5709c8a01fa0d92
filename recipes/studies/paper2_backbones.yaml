# medcls study paper2_backbones
# The second paper's Figure 4. Its text gives figures for PubMedBERT alone, in Table 4.
title: Sentence roles, by backbone and template
axes:
  backbone:
    - google-bert/bert-base-uncased
    - dmis-lab/biobert-base-cased-v1.2
    - FacebookAI/roberta-base
    - microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract
  method:
    no-prompt: {recipe: pubmed_rct_finetune}
    t1: {recipe: pubmed_rct_t1}
    t2: {recipe: pubmed_rct_t2}
    t3: {recipe: pubmed_rct_t3}
    t4: {recipe: pubmed_rct_t4}
    t5: {recipe: pubmed_rct_t5}
metric: weighted_f1
compare: method
paper:
  source: second paper, Table 4
  test_sizes: {pubmed_20k_rct: 30135}
  scores:
    microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract: [0.8747, 0.8775, 0.8770, 0.9122, 0.9342, 0.9401]
