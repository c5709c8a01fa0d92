# medcls run kuake_qic_best
# Two quick models and TF-IDF teach one student, on the training texts and on splices of them.
extends: kuake_qic_fast
head: null  # the backbone's own
data:
  calibration: 0.05
teaching:
  members: 2
  tfidf: 0.3
  splices: 0.5
