"""Which rows a model was trained on, kept as hashes from which no text can be read.

Whoever holds them can still test a guess at a short text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medcls.data import words
from medcls.data.document import Document
from medcls.errors import MedclsError

# Saved models depend on these two, and on all of `words`.
BANDS = 12  # keys a text, besides that of the whole. A near-copy need share only one
BAND_WIDTH = 10  # words picked for each, so that no key stands for a single word

FEWEST_WORDS = 12  # different ones, for a text to have bands
# Half a band that more texts than this share is boilerplate. A new row would have it too, and could match a
# whole band by chance, so a text with such a half is known only by the key of its whole.
CROWD = 3
_KEY = np.dtype("<u8")


@dataclass(frozen=True, eq=False)
class Seen:
    """A set of keys, each standing for a text, for part of a text, or for a group."""

    keys: np.ndarray = field(default_factory=lambda: np.empty(0, _KEY))  # ascending

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", np.unique(self.keys).astype(_KEY, copy=False))
        self.keys.flags.writeable = False

    @classmethod
    def of_texts(cls, documents: Sequence[Document]) -> "Seen":
        """Recognises these texts whatever their case, spacing and punctuation, and most near-copies."""
        if not documents:
            return cls()
        whole, _, bands, halves = map(np.concatenate, zip(*_fingerprints(documents), strict=True))
        has_boilerplate = np.zeros(len(bands), bool)
        for column in halves.T:
            _, kinds, counts = np.unique(column, return_inverse=True, return_counts=True)
            has_boilerplate |= counts[kinds] > CROWD
        return cls(np.concatenate([whole[whole > 0], bands[~has_boilerplate].ravel()]))

    @classmethod
    def of_groups(cls, documents: Sequence[Document]) -> "Seen":
        """Recognises these documents' groups. Whoever holds it can test guesses, such as record numbers."""
        keys = _group_keys(documents)
        return cls(keys[keys > 0])

    def holds(self, documents: Sequence[Document]) -> np.ndarray:
        """[documents]: whether each one's text, a near-copy of it, or its group is here."""
        held = self._has(_group_keys(documents))
        start = 0
        for whole, long, bands, _ in _fingerprints(documents):
            batch = held[start : start + len(whole)]
            batch |= self._has(whole)
            batch[long] |= self._has(bands).any(axis=1)
            start += len(whole)
        return held

    def save(self, path: Path) -> None:
        """Write a .npy file: the keys, then their checksum."""
        with path.open("wb") as file:
            np.save(file, np.append(self.keys, _checksum(self.keys)).astype(_KEY), allow_pickle=False)

    @classmethod
    def load(cls, path: Path) -> "Seen":
        try:
            # Mapped, so that a damaged header cannot ask for more memory than the file has bytes.
            stored = np.lib.format.open_memmap(path, mode="r")
            if stored.dtype != _KEY or stored.ndim != 1 or stored[-1] != _checksum(stored[:-1]):
                raise ValueError("its checksum is wrong")
        except Exception as error:  # NumPy's parser of headers raises many kinds
            raise MedclsError(
                f"{path}, the record of the training rows, is missing or damaged ({error}). "
                "Copy it again from the original, or train again."
            ) from error
        return cls(np.asarray(stored[:-1]))

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(np.concatenate([self.keys, other.keys]))

    def __len__(self) -> int:
        """The number of keys, not of rows."""
        return len(self.keys)

    def _has(self, keys: np.ndarray) -> np.ndarray:
        return self.keys.searchsorted(keys, "right") > self.keys.searchsorted(keys, "left")


def is_long(text: Sequence[str]) -> bool:
    """Whether a text has enough words for its near-copies to be told from new texts."""
    return len(set(text)) >= FEWEST_WORDS * words.word_length(text)


class _Fingerprints(NamedTuple):
    whole: np.ndarray  # [texts]: 0 for an empty one
    long: np.ndarray  # [texts] of bool
    bands: np.ndarray  # [long texts, BANDS]
    halves: np.ndarray  # [long texts, 2 * BANDS]


def _fingerprints(documents: Sequence[Document]) -> Iterator[_Fingerprints]:
    for batch in words.batches(map(words.words_of, documents)):
        whole = np.array([words.digest("".join(text)) if text else 0 for text in batch], _KEY)
        long = np.array([is_long(text) for text in batch])
        texts = [list(dict.fromkeys(text)) for text in compress(batch, long)]  # repeats are never picked
        hashes = words.hash_words(list(chain.from_iterable(texts)))
        picks = words.min_hash(hashes, words.starts_of(texts), BANDS * BAND_WIDTH)
        yield _Fingerprints(whole, long, _fold(hashes, picks, BANDS), _fold(hashes, picks, 2 * BANDS))


def _fold(hashes: np.ndarray, picks: np.ndarray, count: int) -> np.ndarray:
    """[texts, count]: keys of the picked words in the text's order, which a chance likeness seldom has."""
    picked = hashes[np.sort(picks.reshape(len(picks), count, picks.shape[1] // count), axis=2)]
    keys = words.mix(np.arange(count))
    for column in range(picked.shape[2]):
        keys = words.mix(keys + picked[:, :, column])
    return keys


def _group_keys(documents: Sequence[Document]) -> np.ndarray:
    """[documents]: 0 for one with no group."""
    return np.array([words.digest(d.patient, b"group") if d.patient else 0 for d in documents], _KEY)


def _checksum(keys: np.ndarray) -> np.uint64:
    return words.mix(keys).sum(dtype=np.uint64)
