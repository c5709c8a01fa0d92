"""The probe: a linear model over a frozen backbone's states and n-grams of tokens. It needs no Paddle."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save
from scipy import sparse

from medcls.errors import MedclsError
from medcls.prompts.packing import offsets

PROBE_FILE = "probe.safetensors"
# Saved models depend on every number below.
HASH_BITS = 20  # an n-gram is kept as a number this long, which many others share
CONTEXTS = 5  # of a sentence: itself, its two neighbours, all before it, and all after it
NEIGHBOUR_WEIGHT, SIDE_WEIGHT = 0.5, 0.7  # of the next sentence on one side, and of the mean of all on it
ENDS, PLACES = 4, 10  # positions told apart: from either end of an abstract, and as a share of it
NGRAMS, LAST_LAYER = 0, 2  # among the views


class Reading(NamedTuple):
    """All that the probe knows of some documents."""

    states: (
        np.ndarray
    )  # [segments, columns, 2, hidden]: each text's mean, after the frozen layers and the last
    counts: sparse.csr_matrix  # [segments, hashes]
    sizes: np.ndarray  # [documents]: their numbers of segments


def count_ngrams(tokens: np.ndarray, owners: np.ndarray, segments: int) -> sparse.csr_matrix:
    """[segments, hashes]: single tokens, and pairs of neighbours. `owners` is each token's segment."""
    ids, together = tokens.astype(np.uint64) + np.uint64(1), owners[1:] == owners[:-1]
    grams = np.concatenate([ids, (ids[:-1] << np.uint64(24) | ids[1:])[together]])
    hashes = grams * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - HASH_BITS)  # Fibonacci hashing
    places = np.concatenate([owners, owners[1:][together]]), hashes.astype(np.int64)
    return sparse.csr_matrix((np.ones(len(grams), np.float32), places), (segments, 2**HASH_BITS))


class Features(NamedTuple):
    """A matrix [segments, contexts × features] that is never written out, as its contexts repeat its rows."""

    views: Sequence[Any]  # each [segments, its features], dense or sparse, with rows of length about 1
    contexts: Sequence[sparse.csr_matrix]  # each [segments, segments]: whose features a segment sees there

    @property
    def bounds(self) -> np.ndarray:
        """Where each view starts among the features, and where the last one stops."""
        return offsets([view.shape[1] for view in self.views])

    def times(self, weights: np.ndarray) -> np.ndarray:
        """[features, contexts, labels] → [segments, labels]"""
        parts = np.split(weights.reshape(len(weights), -1), self.bounds[1:-1])
        given = sum(view @ part for view, part in zip(self.views, parts, strict=True))
        by_context = np.reshape(given, (-1, *weights.shape[1:]))
        return np.sum([context @ by_context[:, at] for at, context in enumerate(self.contexts)], 0)

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """[segments, labels] → [features, contexts, labels]"""
        spread = np.hstack([context.T @ values for context in self.contexts]).astype(np.float32)
        return np.vstack([view.T @ spread for view in self.views]).reshape(
            -1, len(self.contexts), values.shape[1]
        )

    def kernels(self) -> np.ndarray:
        """[views, segments, segments]: how alike each two segments are."""
        products = (view @ view.T for view in self.views)
        own = [product.toarray() if sparse.issparse(product) else product for product in products]
        return np.array([sum(context @ (context @ kernel).T for context in self.contexts) for kernel in own])


@dataclass
class Probe:
    centre: np.ndarray  # [columns, 2, hidden], of the training texts' states
    hashes: np.ndarray  # [n-grams]
    idf: np.ndarray  # [n-grams]
    likeness: np.ndarray  # for pairs [2, 2]: the mean and the spread of their cosines. Otherwise empty
    weights: np.ndarray  # [features, contexts, labels]
    bias: np.ndarray  # [labels]

    def features(self, reading: Reading) -> Features:
        grams = reading.counts[:, self.hashes]
        grams.data = (1 + np.log(grams.data)) * self.idf[grams.indices]
        grams = sparse.diags(1 / np.sqrt(grams.power(2).sum(1).A1 + 1e-12)) @ grams
        states = unit(reading.states - self.centre) / np.float32(len(self.centre) ** 0.5)
        views = [grams, *(states[:, :, depth].reshape(len(states), -1) for depth in range(2))]
        if self.likeness.size:
            views.append((cosines(reading.states - self.centre) - self.likeness[0]) / self.likeness[1])
        if self.weights.shape[1] == 1:
            return Features(views, [sparse.identity(len(states), np.float32, "csr")])
        places, contexts = _surroundings(reading.sizes)
        return Features([*views, places], contexts)

    def scores(self, reading: Reading) -> np.ndarray:
        """[segments, labels]"""
        return self.features(reading).times(self.weights) + self.bias

    def save(self, folder: Path) -> None:
        tensors = {name: np.ascontiguousarray(value) for name, value in vars(self).items()}
        (folder / PROBE_FILE).write_bytes(save(tensors))

    @classmethod
    def load(cls, folder: Path) -> "Probe":
        try:
            tensors = load_file(folder / PROBE_FILE)
            return cls(*(tensors[field.name] for field in fields(cls)))
        except (FileNotFoundError, SafetensorError, KeyError):
            raise MedclsError(f"{folder / PROBE_FILE} is missing or damaged. Copy the model again.") from None


def unit(vectors: np.ndarray) -> np.ndarray:
    """Of length 1. One that is all rounding error stays short, or it would point anywhere."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-2)


def cosines(states: np.ndarray) -> np.ndarray:
    """[pairs, 2]: between the two texts of each, at both depths."""
    return unit(states).prod(1).sum(-1)


def _surroundings(sizes: np.ndarray) -> tuple[np.ndarray, list[sparse.csr_matrix]]:
    """Each sentence's position, and its `CONTEXTS`."""
    length = np.repeat(sizes, sizes)
    rows = np.arange(len(length))
    before = rows - np.repeat(offsets(sizes)[:-1], sizes)
    after = length - 1 - before
    nearness = (before / np.maximum(length - 1, 1))[:, None] - np.linspace(0, 1, PLACES)
    ends = [np.eye(ENDS)[np.minimum(count, ENDS - 1)] for count in (before, after)]
    places = np.hstack([*ends, unit(np.exp(-50 * nearness**2))]) / 3**0.5

    spans = [
        (rows, np.ones_like(rows), 1),
        (rows - 1, np.minimum(before, 1), NEIGHBOUR_WEIGHT),
        (rows + 1, np.minimum(after, 1), NEIGHBOUR_WEIGHT),
        (rows - before, before, SIDE_WEIGHT),
        (rows + 1, after, SIDE_WEIGHT),
    ]
    return places.astype(np.float32), [
        share * mean_rows(first, count, len(rows)) for first, count, share in spans
    ]


def mean_rows(firsts: np.ndarray, counts: np.ndarray, rows: int) -> sparse.csr_matrix:
    """[spans, rows]: multiplying a matrix by it gives the mean of each span of the matrix's rows."""
    starts = offsets(counts)
    columns = np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)
    shares = np.repeat(1 / np.maximum(counts, 1), counts).astype(np.float32)
    return sparse.csr_matrix((shares, columns, starts), (len(counts), rows))
