# medcls study paper1_templates
# The first paper's Table 6. It gives its templates in English only, so the Chinese is ours.
title: Templates for patient queries
settings:
  recipe: kuake_qic_mts
  head: null  # the backbone's own: mts for ERNIE-Health
axes:
  template:
    - "这个{label}：{text}"      # The [MASK]: [RAW]
    - "一个{label}意图：{text}"  # A [MASK] intent: [RAW]
    - "意图是{label}：{text}"    # The intent is [MASK]: [RAW]
    - "{text}的意图是{label}"    # The intent of [RAW] is [MASK]
metric: accuracy
compare: template
paper:
  source: first paper, Table 6
  test_sizes: {kuake_qic: 1955}
  scores: [0.8556, 0.8616, 0.8621, 0.8661]
