# medcls run demo_abstracts
# A minute on a laptop: the joint template on sixteen model-written abstracts. Too few for real use.
backbone: sentence-transformers/all-MiniLM-L6-v2
head: mlm
template: "{label} {text} {...}"
data:
  name: sample_abstracts
  calibration: 0  # that would take two more trainings
