"""From a recipe and documents to a calibrated model: what `medcls.run` and `Classifier.fit` share."""

from medcls.fitting.planning import make_plan
from medcls.fitting.score_cache import ScoreCache

__all__ = ["ScoreCache", "make_plan"]
