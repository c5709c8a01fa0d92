# medcls study paper1_loss
# The first paper's Figure 5. It does not say which data set the figure shows, so both are run.
title: Training loss of fine-tuning and prompt-tuning
settings:
  head: null  # the backbone's own: mts for ERNIE-Health
axes:
  task:
    KUAKE-QIC: {recipe: kuake_qic_mts}
    CHIP-CTC: {recipe: chip_ctc_mts}
  paradigm:
    fine-tuning: {head: linear, template: "{text}"}
    prompt-tuning: {}
metric: accuracy
compare: paradigm
paper:
  source: first paper, Table 4
  test_sizes: {kuake_qic: 1955, chip_ctc: 7682}
  scores:
    KUAKE-QIC: [0.844, 0.866]
    CHIP-CTC: [0.857, 0.861]
