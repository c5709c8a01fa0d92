"""How good a model's probabilities are. `truth` holds label indices [n]; `probabilities` is [n, labels]."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

CALIBRATION_BINS = 15
DRAWS, TAIL = 2000, 0.025
WEIGHTS_AT_ONCE = 4_000_000


def measure(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The four headline scores. Macro-F1 averages over the labels that are true or predicted somewhere."""
    from sklearn.metrics import accuracy_score, f1_score  # slow to import, and predicting needs none of it

    predicted = probabilities.argmax(axis=1)
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", zero_division=0)),
        "weighted_f1": float(f1_score(truth, predicted, average="weighted", zero_division=0)),
        "ece": _calibration_error(predicted == truth, probabilities.max(axis=1)),
    }


def per_class(truth: np.ndarray, probabilities: np.ndarray, labels: Sequence[str]) -> dict[str, dict]:
    """Precision, recall, F1 and support of every label, in order. A score with nothing to count is 0."""
    from sklearn.metrics import precision_recall_fscore_support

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


def intervals(truth: np.ndarray, probabilities: np.ndarray, groups: np.ndarray) -> dict[str, list[float]]:
    """A 95% interval for each headline score, by a Bayesian bootstrap of whole documents.

    `groups` holds each row's document. One imagined document joins the real ones: all wrong for the lower
    bounds and all right for the upper, so that a set with no error in it still leaves doubt. For accuracy on
    documents of one row, this is Clopper and Pearson's interval.
    """
    from scipy import sparse

    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    correct, ones = predicted == truth, np.ones(len(truth))
    _, documents = np.unique(groups, return_inverse=True)
    seen, indices = np.unique([truth, predicted], return_inverse=True)
    true_label, predicted_label = indices.reshape(2, -1)
    tallies = [  # each [labels or bins, documents]
        sparse.csr_matrix((values, (places, documents)), (size, documents.max() + 1), dtype=np.float32)
        for values, places, size in [
            (correct, true_label, len(seen)),
            (ones, true_label, len(seen)),
            (ones, predicted_label, len(seen)),
            (correct - confidence, _bins(confidence), CALIBRATION_BINS),
        ]
    ]
    random = np.random.default_rng(0)
    hits, support, claims, gaps = _reweigh(tallies, random)  # each [labels or bins, draws]
    imagined = random.standard_exponential(DRAWS) * len(truth) / (documents.max() + 1)
    share = imagined / len(seen)
    worst, best = (_scores(right, support + share, claims + share) for right in (hits, hits + share))
    bounds = {name: (np.quantile(worst[name], TAIL), np.quantile(best[name], 1 - TAIL)) for name in worst}

    # Noise only ever adds to a calibration error, so its lower bound takes off all that noise could add.
    measured, rows = measure(truth, probabilities), support.sum(0)
    drift = gaps - rows * np.asarray(tallies[-1].sum(1)) / len(truth)
    noise, highest = ((np.abs(bins).sum(0) + imagined) / (rows + imagined) for bins in (drift, gaps))
    bounds["ece"] = measured["ece"] - np.quantile(noise, 1 - TAIL), np.quantile(highest, 1 - TAIL)
    return {
        name: [float(np.clip(low, 0, measured[name])), float(np.clip(high, measured[name], 1))]
        for name, (low, high) in bounds.items()
    }


class Coverage(NamedTuple):
    """An entry for each different score, the highest first."""

    threshold: np.ndarray
    share: np.ndarray  # of the rows, that score at least the threshold
    accuracy: np.ndarray  # on those rows


def coverage(truth: np.ndarray, probabilities: np.ndarray) -> Coverage:
    """What is kept, and how accurate it is, when predictions below a threshold are set aside."""
    negated, level = np.unique(-probabilities.max(axis=1), return_inverse=True)
    kept = np.bincount(level).cumsum()
    right = np.bincount(level, weights=probabilities.argmax(axis=1) == truth).cumsum()
    return Coverage(-negated, kept / len(truth), right / kept)


def _reweigh(tallies: list[Any], random: np.random.Generator) -> list[np.ndarray]:
    """Each tally's sum over the documents, in each draw of a random weight a document."""
    step, sums = WEIGHTS_AT_ONCE // DRAWS, [np.zeros((tally.shape[0], DRAWS)) for tally in tallies]
    for start in range(0, tallies[0].shape[1], step):
        parts = [tally[:, start : start + step] for tally in tallies]
        weights = random.standard_exponential((parts[0].shape[1], DRAWS), np.float32)
        for total, part in zip(sums, parts, strict=True):
            total += part @ weights
    return sums


def _scores(hits: np.ndarray, support: np.ndarray, claims: np.ndarray) -> dict[str, np.ndarray]:
    f1 = 2 * hits / (support + claims)
    return {
        "accuracy": hits.sum(0) / support.sum(0),
        "macro_f1": f1.mean(0),
        "weighted_f1": np.average(f1, axis=0, weights=support),
    }


def _calibration_error(correct: np.ndarray, confidence: np.ndarray) -> float:
    """The gap between accuracy and confidence in equal-width bins, each weighted by its share of the rows."""
    return float(np.abs(np.bincount(_bins(confidence), weights=correct - confidence)).sum() / len(correct))


def _bins(confidence: np.ndarray) -> np.ndarray:
    return np.digitize(confidence, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], right=True)
