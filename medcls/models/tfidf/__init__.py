"""TF-IDF with a linear SVM: the baseline. Nothing here imports Paddle."""

from medcls.models.tfidf.fitting import fit_tfidf, out_of_fold_scores
from medcls.models.tfidf.scorer import TfidfScorer

__all__ = ["TfidfScorer", "fit_tfidf", "out_of_fold_scores"]
