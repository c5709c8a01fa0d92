# medcls run kuake_qic_fast
# The quickest route to the full recipe's accuracy.
extends: kuake_qic_mts
template: "{label}：{text}"
train:
  epochs: 2
  lr: 1e-4
  batch_size: 32
  freeze: 6
