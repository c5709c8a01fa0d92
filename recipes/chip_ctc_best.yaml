# medcls run chip_ctc_best
# chip_ctc_fast with a nudge towards its many rare labels, and calibrated.
extends: chip_ctc_fast
head: null  # the backbone's own
prior_correction: 0.25
data:
  calibration: 0.03
