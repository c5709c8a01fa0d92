"""How well one label's probability puts the rows that have it first, as in screening a search.

`wanted` is [n] of booleans: the rows that have the label. `scores` is [n], and `groups` each row's document.
After cross-validation the threshold is that of the folds' models, so it wants checking on new rows.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from medcls.data.own_output import DECIMALS
from medcls.metrics import DRAWS, TAIL, around, difference, drawn_counts

RANKING_SCORES = {"auc": "AUC", "average_precision": "Average precision"}
RECALL = 0.95
SHARES_READ = (0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
MOST_CUTS = 500  # scores at which the bootstrap tells rows apart
UNWANTED = ("0", "no", "n", "false", "exclude", "excluded", "irrelevant", "negative", "否", "排除", "阴性")


def positive_label(labels: Sequence[str], counts: Sequence[int]) -> str:
    """Which of two labels a person looks for: not one such as `exclude` or 0, and otherwise the rarer."""
    _, label = min(zip(counts, labels, strict=True), key=lambda c: (c[1].casefold() in UNWANTED, c[0]))
    return label


class RecallCurve(NamedTuple):
    """It starts at nothing read, and has an entry for each different score, the highest first."""

    share: np.ndarray  # of the rows, read from the top
    recall: np.ndarray


def recall_curve(wanted: np.ndarray, scores: np.ndarray) -> RecallCurve:
    _, level = np.unique(-scores, return_inverse=True)
    read, found = (np.append(0, np.bincount(level, weights).cumsum()) for weights in (None, wanted))
    return RecallCurve(read / read[-1], found / found[-1])


def measure(wanted: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    from sklearn.metrics import average_precision_score, roc_auc_score

    return {
        "auc": float(roc_auc_score(wanted, scores)),
        "average_precision": float(average_precision_score(wanted, scores)),
    }


def ranking(wanted: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    """AUC, average precision and their "intervals", and under "ranking" what reading from the top finds.

    The intervals are drawn as in `metrics.intervals`. Its imagined document is here a wanted one, at the
    bottom of the list or at the top. So with few wanted rows, the threshold's interval reaches down to 0.
    """
    levels = _Levels(wanted, scores, groups)
    weight = np.random.default_rng(1).standard_exponential(DRAWS)

    def with_imagined(counts: np.ndarray, kind: np.ndarray, level: int) -> np.ndarray:
        counts = counts.copy()
        counts[level] += weight * kind.sum() / len(np.unique(groups[kind]))
        return counts

    # Rounded down, so that the row that sets it still reaches it in the output.
    lowest = np.sort(scores[wanted])[-math.ceil(RECALL * wanted.sum() - 1e-9)]
    threshold = _floor(lowest)
    point = {
        "threshold": threshold,
        "recall": float((scores[wanted] >= threshold).mean()),
        "share_read": float((scores >= threshold).mean()),
    }

    def draws(level: int) -> dict[str, np.ndarray]:
        hits, others = with_imagined(levels.hits, wanted, level), levels.others
        if wanted.mean() > 0.5:  # then it is the other rows that are few, and one goes to the opposite end
            others = with_imagined(others, ~wanted, -1 - level)
        recall, read = (counts.cumsum(0) / counts.sum(0) for counts in (hits, hits + others))
        stop = (recall >= RECALL).argmax(0)
        return levels.scores(hits, others) | {
            "threshold": levels.floors[stop],
            "recall": recall[np.count_nonzero(levels.floors >= lowest) - 1],
            "share_read": read[stop, np.arange(DRAWS)],
        }

    low, high = draws(-1), draws(0)
    low["share_read"], high["share_read"] = high["share_read"], low["share_read"]  # less is better
    bounds = {name: (np.quantile(low[name], TAIL), np.quantile(high[name], 1 - TAIL)) for name in low}
    bounds["threshold"] = _floor(bounds["threshold"][0]), _floor(bounds["threshold"][1])
    intervals = around(levels.measured | point, bounds)
    found = np.interp(SHARES_READ, *recall_curve(wanted, scores))  # rows of equal score come in any order
    return levels.measured | {
        "intervals": {name: intervals[name] for name in levels.measured},
        "ranking": {
            "positives": int(wanted.sum()),
            "recall_at": dict(zip(map(str, SHARES_READ), found.tolist(), strict=True)),
            **point,
            "intervals": {name: intervals[name] for name in point},
        },
    }


def differences(
    wanted: np.ndarray, scores: np.ndarray, others: np.ndarray, groups: np.ndarray
) -> dict[str, dict[str, Any]]:
    """As `metrics.f1_differences`, of AUC and average precision.

    An imagined row at the top of one list and the bottom of the other would hide real gains. Instead, the
    draws are widened as Student's t is, for the number of documents in the smaller class.
    """
    from scipy.stats import norm, t

    count = min(len(np.unique(groups[rows])) for rows in (wanted, ~wanted))
    one, other = (_Levels(wanted, own, groups) for own in (scores, others))
    drawn, against = (levels.scores(levels.hits, levels.others) for levels in (one, other))
    compared = {}
    for name in drawn:
        lows, highs = np.array([-1.0]), np.array([1.0])  # a single document says nothing of the spread
        if count > 1:
            gaps = drawn[name] - against[name]
            widening = t.ppf(TAIL, count - 1) / norm.ppf(TAIL) * math.sqrt((count + 1) / (count - 1))
            lows = highs = np.clip(gaps.mean() + widening * (gaps - gaps.mean()), -1, 1)
        compared[name] = difference(one.measured[name], other.measured[name], lows, highs)
    return compared


def threshold_in_words(found: Mapping[str, Any]) -> list[str]:
    """What a screener can take from the "ranking" of `metrics.json`."""
    bounds = found["intervals"]
    (safe, _), (_, most_read), (least, most) = bounds["threshold"], bounds["share_read"], bounds["recall"]
    said = (
        f"For {RECALL:.0%} recall, read down to a probability of {_plain(found['threshold'])}: the top "
        f"{found['share_read']:.0%}. On new texts, expect {least:.0%} to {most:.0%} recall there."
    )
    if safe:
        return [said, f"To be safe, read down to {_plain(safe)}: at most the top {most_read:.0%}."]
    count = f"{found['positives']:,} scored texts labelled {found['label']}"
    return [said, f"With {count}, no threshold can promise {RECALL:.0%}."]


class _Levels:
    """The rows in levels of score, the highest first, so that a draw costs the same however many they are.

    The wanted rows' scores are cuts. Each cut is a level, and so is each gap above, between and below them.
    The first level and the last are empty, for an imagined document.
    """

    def __init__(self, wanted: np.ndarray, scores: np.ndarray, groups: np.ndarray) -> None:
        own = np.sort(scores[wanted])
        cuts = np.unique(own[np.linspace(0, len(own) - 1, min(len(own), MOST_CUTS)).round().astype(int)])
        size = 2 * len(cuts) + 3
        level = size - 2 - cuts.searchsorted(scores, "left") - cuts.searchsorted(scores, "right")
        self.floors = np.r_[1, cuts[::-1].repeat(2), 0, 0]  # [levels]: no row of a level scores less
        self.hits, self.others = drawn_counts([wanted, ~wanted], level, size, groups)  # each [levels, draws]
        self.measured = measure(wanted, scores)
        coarse = measure(wanted, -level)
        self._lost = {name: self.measured[name] - coarse[name] for name in coarse}  # to levels that are wide

    def scores(self, hits: np.ndarray, others: np.ndarray) -> dict[str, np.ndarray]:
        """[draws] of each."""
        found, passed, share = hits.cumsum(0), others.cumsum(0), hits / hits.sum(0)
        drawn = {
            "auc": (share * (1 - (passed - others / 2) / passed[-1])).sum(0),
            "average_precision": (share * found / np.maximum(found + passed, 1e-9)).sum(0),
        }
        return {name: values + self._lost[name] for name, values in drawn.items()}


def _plain(probability: float) -> str:
    return np.format_float_positional(probability, DECIMALS, trim="-")


def _floor(probability: float) -> float:
    return math.floor(probability * 10**DECIMALS) / 10**DECIMALS
