# medcls study paper1_backbones
# The first paper's Table 4. Its KUAKE-QIC figures are no pass mark: see docs/guides/reproduce.md.
title: Fine-tuning and prompt-tuning, by backbone
settings:
  head: null  # each backbone's own: mts for ERNIE-Health, mlm for the others
axes:
  task:
    KUAKE-QIC: {recipe: kuake_qic_mts}
    CHIP-CTC: {recipe: chip_ctc_mts}
  backbone:
    - google-bert/bert-base-chinese
    - hfl/chinese-bert-wwm-ext
    - hfl/chinese-macbert-base
    - hfl/chinese-macbert-large
    - hfl/chinese-roberta-wwm-ext-large
    - ernie-health-chinese
  paradigm:
    fine-tuning: {head: linear, template: "{text}"}
    prompt-tuning: {}
metric: accuracy
compare: paradigm
paper:
  source: first paper, Table 4
  test_sizes: {kuake_qic: 1955, chip_ctc: 7682}
  scores:
    KUAKE-QIC: [[0.843, 0.848], [0.845, 0.846], [0.849, 0.851], [0.827, 0.846], [0.853, 0.858], [0.844, 0.866]]
    CHIP-CTC: [[0.854, 0.855], [0.856, 0.858], [0.855, 0.854], [0.856, 0.855], [0.857, 0.858], [0.857, 0.861]]
