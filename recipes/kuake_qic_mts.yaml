# medcls run kuake_qic_mts
# The first paper's method on patient queries: ERNIE-Health picks the label word for an [UNK] slot.
backbone: ernie-health-chinese
head: mts
template: "{text}的意图是{label}"  # "The intent of [RAW] is [MASK]", the paper's best; labels are their own words
max_length: 64
long_texts: cut
data:
  name: kuake_qic
  calibration: 0  # the paper trains on every row, and does not calibrate
train:
  epochs: 3
  lr: 6e-5
  batch_size: 16
seed: 42
