"""Which labels a model mistakes for which, cut to a size that can be read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

WHOLE_MATRIX_LABELS = 50
PARTIAL_MATRIX_LABELS = 30


@dataclass(frozen=True)
class Confusion:
    names: list[str]  # of the rows (true labels) and of the columns (predicted ones)
    counts: list[list[int]]
    pooled: int  # how many labels share the last row and column; 0 when each has its own
    mistakes: list[tuple[str, str, int]]  # true label, predicted label, count; the commonest first


def confusion(truth: np.ndarray, predicted: np.ndarray, labels: Sequence[str]) -> Confusion:
    """Count by true and predicted label. Of very many labels, those in the commonest mistakes are kept."""
    wrong = truth != predicted
    mistakes = Counter(zip(truth[wrong].tolist(), predicted[wrong].tolist(), strict=True)).most_common()
    shown = np.argsort(-np.bincount(truth, minlength=len(labels)), kind="stable").tolist()
    if len(labels) > WHOLE_MATRIX_LABELS:
        most_confused_first = dict.fromkeys(chain(*(pair for pair, _ in mistakes), shown))
        shown = list(most_confused_first)[:PARTIAL_MATRIX_LABELS]
    pooled = len(labels) - len(shown)
    names = [labels[label] for label in shown] + ([f"{pooled:,} other labels"] if pooled else [])

    place = np.full(len(labels), len(shown))
    place[shown] = range(len(shown))
    counts = np.zeros((len(names), len(names)), dtype=int)
    np.add.at(counts, (place[truth], place[predicted]), 1)
    named_mistakes = [(labels[true], labels[chosen], count) for (true, chosen), count in mistakes]
    return Confusion(names, counts.tolist(), pooled, named_mistakes)
