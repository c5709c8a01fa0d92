"""The probe: a linear model over a frozen backbone's states and n-grams of tokens. It needs no Paddle."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from medcls.errors import MedclsError
from medcls.inference.sparse import SparseRows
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

    # [segments, columns, 2, hidden]: each text's mean, after the frozen layers and after the last
    states: np.ndarray
    counts: SparseRows  # [segments, hashes]
    sizes: np.ndarray  # [documents]: their numbers of segments


def count_ngrams(tokens: np.ndarray, owners: np.ndarray, segments: int) -> SparseRows:
    """[segments, hashes]: single tokens, and pairs of neighbours. `owners` is each token's segment."""
    ids, together = tokens.astype(np.uint64) + np.uint64(1), owners[1:] == owners[:-1]
    grams = np.concatenate([ids, (ids[:-1] << np.uint64(24) | ids[1:])[together]])
    hashes = grams * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - HASH_BITS)  # Fibonacci hashing
    places = np.concatenate([owners, owners[1:][together]]).astype(np.int64) << HASH_BITS
    places, counts = np.unique(places | hashes.astype(np.int64), return_counts=True)
    sizes = np.bincount(places >> HASH_BITS, minlength=segments)
    return SparseRows(counts.astype(np.float32), places % 2**HASH_BITS, sizes, 2**HASH_BITS)


def weigh_ngrams(counts: SparseRows, hashes: np.ndarray, idf: np.ndarray) -> SparseRows:
    """[segments, n-grams]: TF-IDF of the n-grams with these `hashes`, in rows of length 1."""
    (numbers := np.zeros(counts.width, np.int32))[hashes] = np.arange(1, len(hashes) + 1)
    kept = np.flatnonzero(found := numbers[counts.columns])
    rows, columns, segments = counts.rows[kept], found[kept] - 1, counts.shape[0]
    values = (1 + np.log(counts.values[kept])) * idf[columns]
    values /= np.sqrt(np.bincount(rows, values**2, segments) + 1e-12)[rows]
    return SparseRows(values, columns, np.bincount(rows, minlength=segments), len(hashes))


@dataclass
class Features:
    """A matrix [segments, contexts × features] that is never written out, as its contexts repeat its rows."""

    views: Sequence[Any]  # each [segments, its features], dense or sparse, with rows of length about 1
    contexts: Sequence[Any]  # each [segments, segments], sparse: whose features a segment sees there

    @staticmethod
    def of(views: Sequence[Any], sizes: np.ndarray, abstracts: bool) -> "Features":
        """A sentence also sees its place and the sentences about it. `sizes` are the documents'."""
        rows = np.arange(sizes.sum())
        itself = SparseRows.of_means(rows, np.ones_like(rows), len(rows))
        if not abstracts:
            return Features(views, [itself])
        places, others = _surroundings(sizes)
        return Features([*views, places], [itself, *others])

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


@dataclass
class Probe:
    centre: np.ndarray  # [columns, 2, hidden], of the training texts' states
    hashes: np.ndarray  # [n-grams]
    idf: np.ndarray  # [n-grams]
    likeness: np.ndarray  # for pairs [2, 2]: the mean and the spread of their cosines. Otherwise empty
    weights: np.ndarray  # [features, contexts, labels]
    bias: np.ndarray  # [labels]

    def features(self, reading: Reading) -> Features:
        grams = weigh_ngrams(reading.counts, self.hashes, self.idf)
        states = unit(reading.states - self.centre) / np.float32(len(self.centre) ** 0.5)
        views = [grams, *(states[:, :, depth].reshape(len(states), -1) for depth in range(2))]
        if self.likeness.size:
            views.append((cosines(reading.states - self.centre) - self.likeness[0]) / self.likeness[1])
        return Features.of(views, reading.sizes, abstracts=self.weights.shape[1] > 1)

    def scores(self, reading: Reading) -> np.ndarray:
        """[segments, labels]"""
        return self.features(reading).times(self.weights) + self.bias

    def save(self, folder: Path) -> None:
        save_arrays(vars(self), folder / PROBE_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Probe":
        return load_arrays(cls, folder / PROBE_FILE)


def save_arrays(arrays: dict[str, np.ndarray], path: Path) -> None:
    path.write_bytes(save({name: np.ascontiguousarray(value) for name, value in arrays.items()}))


def load_arrays(kind: Any, path: Path) -> Any:
    """An instance of the dataclass `kind`, whose fields are arrays."""
    try:
        tensors = load_file(path)
        return kind(*(tensors[field.name] for field in fields(kind)))
    except (FileNotFoundError, SafetensorError, KeyError):
        raise MedclsError(f"{path} is missing or damaged. Copy the model again.") from None


def unit(vectors: np.ndarray) -> np.ndarray:
    """Of length 1. One that is all rounding error stays short, or it would point anywhere."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-2)


def cosines(states: np.ndarray) -> np.ndarray:
    """[pairs, 2]: between the two texts of each, at both depths."""
    return unit(states).prod(1).sum(-1)


def _surroundings(sizes: np.ndarray) -> tuple[np.ndarray, list[SparseRows]]:
    """Each sentence's position, and its `CONTEXTS` but the first."""
    length = np.repeat(sizes, sizes)
    rows = np.arange(len(length))
    before = rows - np.repeat(offsets(sizes)[:-1], sizes)
    after = length - 1 - before
    nearness = (before / np.maximum(length - 1, 1))[:, None] - np.linspace(0, 1, PLACES)
    ends = [np.eye(ENDS)[np.minimum(count, ENDS - 1)] for count in (before, after)]
    places = np.hstack([*ends, unit(np.exp(-50 * nearness**2))]) / 3**0.5

    spans = [
        (rows - 1, np.minimum(before, 1), NEIGHBOUR_WEIGHT),
        (rows + 1, np.minimum(after, 1), NEIGHBOUR_WEIGHT),
        (rows - before, before, SIDE_WEIGHT),
        (rows + 1, after, SIDE_WEIGHT),
    ]
    contexts = [SparseRows.of_means(first, count, len(rows), share) for first, count, share in spans]
    return places.astype(np.float32), contexts
