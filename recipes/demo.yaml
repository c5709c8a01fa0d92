# medcls run demo
# A minute on a laptop: the mts head on a small model-written sample of patient queries.
backbone: google-bert/bert-base-chinese
head: mts
template: "{text}的意图是{label}"
small_data: true  # only the upper half of the backbone trains
data:
  name: sample_queries
  calibration: 0  # that would take two more trainings
train:
  epochs: 5
