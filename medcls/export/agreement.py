"""How closely an export follows its source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medcls.data import Document
from medcls.inference import Model

FP32_SHIFT = 1e-3  # of any probability; rounding alone stays well under it
INT8_CHANGED, INT8_MEAN_SHIFT, INT8_BATCH_SHIFT = 0.03, 0.03, 0.02
SCORED_ALONE = 8  # documents


@dataclass(frozen=True)
class Agreement:
    """A segment's shift is the most that any of its probabilities moved."""

    count: int  # labels that the source gave; a text with none counts as one
    changed: int  # labels that the export lost, added or swapped for another
    mean_shift: float
    largest_shift: float
    batch_shift: float  # the largest between the export's answers alone and in a batch

    @classmethod
    def between(cls, source: Model, export: Model, documents: Sequence[Document]) -> "Agreement":
        expected, found = source.answers(documents), export.answers(documents)
        alone = np.concatenate([export.probabilities([document]) for document in documents[:SCORED_ALONE]])
        shifts = np.abs(found.probabilities - expected.probabilities).max(1)
        had, has = (source.manifest.target.indicator(answers.chosen) for answers in (expected, found))
        return cls(
            count=int(had.sum(1).clip(1).sum()),
            changed=int(np.maximum((had > has).sum(1), (has > had).sum(1)).sum()),
            mean_shift=float(shifts.mean()),
            largest_shift=float(shifts.max()),
            batch_shift=float(np.abs(alone - found.probabilities[: len(alone)]).max()),
        )

    def is_good(self, int8: bool) -> bool:
        if not int8:
            return self.largest_shift <= FP32_SHIFT and self.batch_shift <= FP32_SHIFT
        return (
            self.changed <= max(1, INT8_CHANGED * self.count)  # one near tie must not fail a small check
            and self.mean_shift <= INT8_MEAN_SHIFT
            and self.batch_shift <= INT8_BATCH_SHIFT
        )

    def __str__(self) -> str:
        return (
            f"{1 - self.changed / self.count:.1%} of {self.count:,} labels unchanged; probabilities moved by "
            f"{self.mean_shift:.2g} on average, {self.largest_shift:.2g} at most, and {self.batch_shift:.2g} "
            "between batches"
        )
