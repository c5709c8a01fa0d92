# medcls run chip_ctc_fast
# kuake_qic_fast's settings on clinical-trial criteria.
extends: chip_ctc_mts
template: "{label}：{text}"
train:
  epochs: 2
  lr: 1e-4
  batch_size: 32
  freeze: 6
