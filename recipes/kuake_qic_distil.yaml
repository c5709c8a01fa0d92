# medcls run kuake_qic_distil
# Three layers that learn from a finished kuake_qic_best, or from any other teacher=FOLDER.
extends: kuake_qic_mts
teacher: runs/kuake_qic_best
head: null  # the backbone's own
layers: 3
template: "{label}{text}"
data:
  calibration: 0.05
train:
  epochs: 2
  lr: 2e-4
  batch_size: 64
teaching:
  splices: 4
