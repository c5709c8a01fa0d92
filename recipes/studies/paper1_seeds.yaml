# medcls study paper1_seeds
# The first paper's Tables 5, 7 and 8. It does not give its seeds.
title: Fine-tuning against prompt-tuning, over paired seeds
settings:
  head: null  # each backbone's own: mts for ERNIE-Health, mlm for the others
axes:
  task:
    KUAKE-QIC: {recipe: kuake_qic_mts}
    CHIP-CTC: {recipe: chip_ctc_mts}
  backbone: [google-bert/bert-base-chinese, ernie-health-chinese]
  paradigm:
    fine-tuning: {head: linear, template: "{text}"}
    prompt-tuning: {}
  seed: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
metric: accuracy
compare: paradigm
paper:
  source: first paper, Tables 7 and 8
  test_sizes: {kuake_qic: 1955, chip_ctc: 7682}
  scores:
    KUAKE-QIC:
      google-bert/bert-base-chinese:
        fine-tuning: [0.842131, 0.843151, 0.839061, 0.843671, 0.842641, 0.843151, 0.846221, 0.842641, 0.844181, 0.843151]
        prompt-tuning: [0.848207, 0.846157, 0.848207, 0.848717, 0.851787, 0.843087, 0.849737, 0.845137, 0.849737, 0.849227]
      ernie-health-chinese:
        fine-tuning: [0.842719, 0.844769, 0.844259, 0.845279, 0.844769, 0.845279, 0.843749, 0.841699, 0.844259, 0.843229]
        prompt-tuning: [0.863696, 0.867796, 0.867276, 0.865746, 0.865236, 0.862676, 0.864716, 0.866256, 0.869326, 0.867276]
    CHIP-CTC:
      google-bert/bert-base-chinese:
        fine-tuning: [0.855690, 0.855040, 0.853610, 0.852180, 0.852180, 0.855560, 0.853610, 0.854000, 0.854780, 0.853350]
        prompt-tuning: [0.858264, 0.853974, 0.854104, 0.856834, 0.852924, 0.857744, 0.852674, 0.853584, 0.854364, 0.855534]
      ernie-health-chinese:
        fine-tuning: [0.858248, 0.857208, 0.857988, 0.856948, 0.857468, 0.855908, 0.858248, 0.855778, 0.855518, 0.856688]
        prompt-tuning: [0.860800, 0.862230, 0.861060, 0.861580, 0.861190, 0.860150, 0.860800, 0.861580, 0.860020, 0.860600]
