"""The one sparse product that prediction needs. SciPy would add a third to an install that only predicts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medcls.prompts.packing import offsets, ranges

NUMBERS_AT_ONCE = 2**20


@dataclass(frozen=True)
class SparseRows:
    """A matrix, as each row's entries in turn."""

    values: np.ndarray  # [entries]
    columns: np.ndarray  # [entries]
    counts: np.ndarray  # [rows]: how many entries each has
    width: int

    @classmethod
    def of_means(cls, firsts: np.ndarray, counts: np.ndarray, width: int, share: float = 1) -> "SparseRows":
        """[spans, width]. Times a matrix, it gives `share` of the mean of each span of that one's rows."""
        values = np.repeat(share / np.maximum(counts, 1), counts).astype(np.float32)
        return cls(values, ranges(firsts, counts), counts, width)

    @classmethod
    def stack(cls, parts: Sequence["SparseRows"]) -> "SparseRows":
        arrays = zip(*((part.values, part.columns, part.counts) for part in parts), strict=True)
        values, columns, counts = map(np.concatenate, arrays)
        return cls(values, columns, counts, parts[0].width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.counts), self.width

    @property
    def rows(self) -> np.ndarray:
        """[entries]"""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @property
    def holders(self) -> np.ndarray:
        """[width]: how many rows have an entry in each column."""
        return np.bincount(self.columns, minlength=self.width)

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        """Rows with as many entries are multiplied together."""
        product, starts = np.zeros((len(self.counts), dense.shape[1]), np.float32), offsets(self.counts)
        for count in np.unique(self.counts[self.counts > 0]).tolist():
            alike = np.flatnonzero(self.counts == count)
            step = max(1, NUMBERS_AT_ONCE // (count * dense.shape[1]))
            for rows in (alike[at : at + step] for at in range(0, len(alike), step)):
                entries = starts[rows, None] + np.arange(count)  # [rows, count]
                product[rows] = (self.values[entries][:, None] @ dense[self.columns[entries]])[:, 0]
        return product
