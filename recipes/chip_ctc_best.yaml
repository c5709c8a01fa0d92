# medcls run chip_ctc_best
# chip_ctc_fast blended with a probe, which is better on its many rare labels.
extends: chip_ctc_fast
head: auto
data:
  calibration: 0.03  # these rows also weigh the two
