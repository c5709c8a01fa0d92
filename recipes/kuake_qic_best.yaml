# medcls run kuake_qic_best
# kuake_qic_fast blended with a probe. If you have more queries, add data.unlabelled=FILE teaching.epochs=1.
extends: kuake_qic_fast
head: auto
data:
  calibration: 0.03  # these rows also weigh the two
