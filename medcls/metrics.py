"""How good a model's probabilities are. `truth` holds label indices [n]; `probabilities` is [n, labels].

Functions of `has` and `given` take [n, labels] of booleans: the true labels, and the predicted ones.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

HEADLINES = {
    "micro_f1": "Micro-F1",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "weighted_f1": "Weighted F1",
    "ece": "Calibration error",
}
UNEQUAL = 3  # with one class this many times another, accuracy hides what happens to the small one
FEWEST_TO_MISS = 5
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


def f1_scores(has: np.ndarray, given: np.ndarray) -> dict[str, float]:
    present = (has | given).any(0)
    scores = _scores(*(counted[:, present].sum(0) for counted in (has & given, has, given)))
    return {name: float(score) for name, score in scores.items()}


def f1_intervals(has: np.ndarray, given: np.ndarray, groups: np.ndarray) -> dict[str, list[float]]:
    """As `intervals`, for texts with several labels."""
    return around(f1_scores(has, given), _f1_bounds(*_f1_draws(has, given, groups)))


def f1_differences(
    has: np.ndarray, given: np.ndarray, others: np.ndarray, groups: np.ndarray
) -> dict[str, dict[str, Any]]:
    """The F1s and the accuracy of two models' labels for the same rows, as `difference` has them.

    Both are scored on the same draws of `intervals`. The imagined document is right for only one of them.
    """

    def paired(has: np.ndarray, *sides: np.ndarray) -> dict[str, dict[str, Any]]:
        one, two = (f1_scores(has, side) for side in sides)
        (worst, best), (its_worst, its_best) = (_extremes(*_f1_draws(has, side, groups)) for side in sides)
        return {
            name: difference(one[name], two[name], worst[name] - its_best[name], best[name] - its_worst[name])
            for name in one
        }

    # Accuracy is the micro-F1 of two labels: wholly right, and not.
    outcomes = (np.eye(2, dtype=bool)[(side != has).any(1).astype(int)] for side in (has, given, others))
    return paired(has, given, others) | {"accuracy": paired(*outcomes)["micro_f1"]}


def difference(score: float, other: float, lows: np.ndarray, highs: np.ndarray) -> dict[str, Any]:
    """`lows` and `highs` are the draws of `score - other` from which each end of its interval is taken."""
    gap = score - other
    interval = [float(min(np.quantile(lows, TAIL), gap)), float(max(np.quantile(highs, 1 - TAIL), gap))]
    return {"model": score, "against": other, "difference": gap, "interval": interval}


def drawn_counts(
    kinds: Sequence[np.ndarray], places: np.ndarray, size: int, groups: np.ndarray
) -> list[np.ndarray]:
    """[size, draws] for each kind of row: its weight at each place. The same `groups` give the same draws."""
    _, documents = np.unique(groups, return_inverse=True)
    tallies = [_tally(kind, places, size, documents, slice(None)) for kind in kinds]
    return _reweigh(tallies, np.random.default_rng(0))


def _f1_draws(has: np.ndarray, given: np.ndarray, groups: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """The hits, support and claims of each draw, and the weight of its imagined document."""
    present, (_, documents) = (has | given).any(0), np.unique(groups, return_inverse=True)
    cells = (np.nonzero(counted[:, present]) for counted in (has & given, has, given))
    tallies = [_tally(np.ones(len(rows)), labels, present.sum(), documents, rows) for rows, labels in cells]
    random = np.random.default_rng(0)
    counts = _reweigh(tallies, random)
    imagined = random.standard_exponential(DRAWS) * max(has.sum(), 1) / (documents.max() + 1)
    return counts, imagined


def per_class(has: np.ndarray, given: np.ndarray, labels: Sequence[str]) -> dict[str, dict]:
    """Precision, recall, F1 and support of every label, in order. A score with nothing to count is 0."""
    from sklearn.metrics import precision_recall_fscore_support

    columns = precision_recall_fscore_support(has, given, average=None, zero_division=0)
    return {
        label: {
            "precision": float(precision),
            "recall": float(recall),
            "f1": float(f1),
            "support": int(count),
        }
        for label, precision, recall, f1, count in zip(labels, *columns, strict=True)
    }


def headline_order(metrics: Mapping[str, Any]) -> list[str]:
    """The scores that `metrics` holds, the most telling first."""
    sizes = [scores["support"] for scores in metrics.get("per_class", {}).values() if scores["support"]]
    first = ["micro_f1"] if "micro_f1" in metrics else []
    first += ["macro_f1"] if first or (sizes and max(sizes) >= UNEQUAL * min(sizes)) else []
    return [name for name in dict.fromkeys([*first, *HEADLINES]) if name in metrics]


def mostly_missed(classes: Mapping[str, dict]) -> list[tuple[str, int, int]]:
    """(label, found, support) where recall is under a half, the largest class first."""
    missed = [
        (label, round(s["recall"] * s["support"]), s["support"])
        for label, s in classes.items()
        if s["recall"] < 0.5
    ]
    return sorted((row for row in missed if row[2] >= FEWEST_TO_MISS), key=lambda row: -row[2])


def intervals(truth: np.ndarray, probabilities: np.ndarray, groups: np.ndarray) -> dict[str, list[float]]:
    """A 95% interval for each headline score, by a Bayesian bootstrap of whole documents.

    `groups` holds each row's document. One imagined document joins the real ones: all wrong for the lower
    bounds and all right for the upper, so that a set with no error in it still leaves doubt. For accuracy on
    documents of one row, this is Clopper and Pearson's interval.
    """
    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    correct, ones = predicted == truth, np.ones(len(truth))
    _, documents = np.unique(groups, return_inverse=True)
    seen, indices = np.unique([truth, predicted], return_inverse=True)
    true_label, predicted_label = indices.reshape(2, -1)
    tallies = [  # each [labels or bins, documents]
        _tally(values, places, size, documents, slice(None))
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
    bounds = _f1_bounds([hits, support, claims], imagined)
    bounds = {"accuracy": bounds.pop("micro_f1"), **bounds}  # with one label a row, they are the same

    # Noise only ever adds to a calibration error, so its lower bound takes off all that noise could add.
    measured, rows = measure(truth, probabilities), support.sum(0)
    drift = gaps - rows * np.asarray(tallies[-1].sum(1)) / len(truth)
    noise, highest = ((np.abs(bins).sum(0) + imagined) / (rows + imagined) for bins in (drift, gaps))
    bounds["ece"] = measured["ece"] - np.quantile(noise, 1 - TAIL), np.quantile(highest, 1 - TAIL)
    return around(measured, bounds)


def _tally(values: np.ndarray, places: np.ndarray, size: int, documents: np.ndarray, rows: Any) -> Any:
    """[size, documents]: the sum of the `values` at each place, which belong to these `rows`."""
    from scipy import sparse

    return sparse.csr_matrix(
        (values, (places, documents[rows])), (size, documents.max() + 1), dtype=np.float32
    )


def _extremes(counts: list[np.ndarray], imagined: np.ndarray) -> list[dict[str, np.ndarray]]:
    """Each draw's scores with its imagined document all wrong, and all right."""
    (hits, support, claims), share = counts, imagined / max(len(counts[0]), 1)
    return [_scores(right, support + share, claims + share) for right in (hits, hits + share)]


def _f1_bounds(counts: list[np.ndarray], imagined: np.ndarray) -> dict[str, tuple[float, float]]:
    worst, best = _extremes(counts, imagined)
    return {name: (np.quantile(worst[name], TAIL), np.quantile(best[name], 1 - TAIL)) for name in worst}


def around(measured: dict[str, float], bounds: dict[str, tuple[float, float]]) -> dict[str, list[float]]:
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
        "micro_f1": 2 * hits.sum(0) / np.maximum((support + claims).sum(0), 1e-9),
        "macro_f1": f1.sum(0) / max(len(f1), 1),
        "weighted_f1": (f1 * support).sum(0) / np.maximum(support.sum(0), 1e-9),
    }


def _calibration_error(correct: np.ndarray, confidence: np.ndarray) -> float:
    """The gap between accuracy and confidence in equal-width bins, each weighted by its share of the rows."""
    return float(np.abs(np.bincount(_bins(confidence), weights=correct - confidence)).sum() / len(correct))


def _bins(confidence: np.ndarray) -> np.ndarray:
    return np.digitize(confidence, np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], right=True)
