"""Features as a regression needs them: multiplied from either side, many times, and so by SciPy."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from medcls.inference.probe import Features
from medcls.inference.sparse import SparseRows
from medcls.prompts.packing import offsets


class FittingFeatures(Features):
    def __init__(self, features: Features) -> None:
        super().__init__([*map(_in_scipy, features.views)], [*map(_in_scipy, features.contexts)])

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """[segments, labels] → [features, contexts, labels]"""
        spread = np.hstack([context.T @ values for context in self.contexts]).astype(np.float32)
        by_feature = np.vstack([view.T @ spread for view in self.views])
        return by_feature.reshape(-1, len(self.contexts), values.shape[1])

    def kernels(self) -> np.ndarray:
        """[views, segments, segments]: how alike each two segments are."""
        products = (view @ view.T for view in self.views)
        own = [product.toarray() if sparse.issparse(product) else product for product in products]
        return np.array([sum(context @ (context @ kernel).T for context in self.contexts) for kernel in own])


def _in_scipy(matrix: Any) -> Any:
    if not isinstance(matrix, SparseRows):
        return matrix
    return sparse.csr_matrix((matrix.values, matrix.columns, offsets(matrix.counts)), matrix.shape)


def commonest_ngrams(holders: np.ndarray, count: int, room: int) -> tuple[np.ndarray, np.ndarray]:
    """Their hashes and their idf. `holders` [hashes] is how many of `count` segments have each."""
    found = np.flatnonzero(holders)
    hashes = np.sort(found[np.argsort(-holders[found], kind="stable")[:room]])
    return hashes, (np.log((1 + count) / (1 + holders[hashes])).clip(0) + 1).astype(np.float32)


class Spool:
    """A list that is read many times, from a temporary file."""

    def __init__(self, items: Iterable[Any]) -> None:
        self.file, self.starts = tempfile.TemporaryFile(), []  # noqa: SIM115  it is closed with this object
        weakref.finalize(self, self.file.close)
        for item in items:
            self.starts.append(self.file.tell())
            pickle.dump(item, self.file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[Any]:
        for start in self.starts:
            self.file.seek(start)
            yield pickle.load(self.file)
