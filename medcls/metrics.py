"""How good a model's probabilities are. `truth` holds label indices [n]; `probabilities` is [n, labels]."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

CALIBRATION_BINS = 15


def measure(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The four headline scores. Macro-F1 averages over the labels that are true or predicted somewhere."""
    predicted = probabilities.argmax(axis=1)
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
        "weighted_f1": float(f1_score(truth, predicted, average="weighted", zero_division=0)),
        "ece": _calibration_error(predicted == truth, probabilities.max(axis=1)),
    }


def per_class(truth: np.ndarray, probabilities: np.ndarray, labels: Sequence[str]) -> dict[str, dict]:
    """Precision, recall, F1 and support of every label, in order. A score with nothing to count is 0."""
    columns = precision_recall_fscore_support(
        truth, probabilities.argmax(axis=1), labels=np.arange(len(labels)), average=None, zero_division=0
    )
    return {
        label: {
            "precision": float(precision),
            "recall": float(recall),
            "f1": float(f1),
            "support": int(count),
        }
        for label, precision, recall, f1, count in zip(labels, *columns, strict=True)
    }


def _calibration_error(correct: np.ndarray, confidence: np.ndarray) -> float:
    """The gap between accuracy and confidence in equal-width bins, each weighted by its share of the rows."""
    inner_edges = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1]
    bins = np.digitize(confidence, inner_edges, right=True)
    return float(np.abs(np.bincount(bins, weights=correct - confidence)).sum() / len(correct))
