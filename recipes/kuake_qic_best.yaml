# medcls run kuake_qic_best
# Two quick models and TF-IDF teach one student, on the training texts and on splices of them.
extends: kuake_qic_fewshot
label_shares: null
data:
  shots: null
  unlabelled: null
  calibration: 0.05
train:
  epochs: 2
  batch_size: 32
teaching:
  members: 2
  tfidf: 0.3
  splices: 0.5
  temperature: 1.5
  epochs: 2
