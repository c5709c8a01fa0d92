"""Which rows a model was trained on, kept as hashes from which no text can be read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medcls.data import words
from medcls.data.document import Document
from medcls.errors import MedclsError

# Saved models depend on these three, and on all of `words`.
BANDS = 12  # keys a text, besides that of the whole. A near-copy need share only one
BAND_WIDTH = 10  # words picked for each: too many to guess
FEWEST_WORDS = 12  # different ones, for a text to have bands

# What more texts than this share is boilerplate, which a new row would have too.
CROWD = 5
MOST_BOILERPLATE = 0.25  # of a text's phrases, for its bands to be kept
_PHRASE_WORDS, _PHRASES = 4, 32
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
        if not (batches := list(_fingerprints(documents))):
            return cls()
        whole, is_long, bands, phrases = map(np.concatenate, zip(*batches, strict=True))
        _, different = np.unique(whole[is_long], return_index=True)
        bands, phrases = bands[different], phrases[different]
        is_original = _crowded(phrases).mean(axis=1) <= MOST_BOILERPLATE
        return cls(np.concatenate([whole[whole > 0], bands[is_original[:, None] & ~_crowded(bands)]]))

    @classmethod
    def of_groups(cls, documents: Sequence[Document]) -> "Seen":
        """Recognises these documents' groups. Whoever holds it can test guesses, such as record numbers."""
        keys = _group_keys(documents)
        return cls(keys[keys > 0])

    def holds(self, documents: Sequence[Document]) -> np.ndarray:
        """[documents]: whether each one's text, a near-copy of it, or its group is here."""
        held = self._has(_group_keys(documents))
        start = 0
        for whole, is_long, bands, _ in _fingerprints(documents):
            batch = held[start : start + len(whole)]
            batch |= self._has(whole)
            batch[is_long] |= self._has(bands).any(axis=1)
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


class _Fingerprints(NamedTuple):
    whole: np.ndarray  # [texts]: 0 for an empty one
    is_long: np.ndarray  # [texts]
    bands: np.ndarray  # [long texts, BANDS]
    phrases: np.ndarray  # [long texts, _PHRASES]: a sample, to tell how much of the text is boilerplate


def _fingerprints(documents: Sequence[Document]) -> Iterator[_Fingerprints]:
    for batch in words.batches(map(words.words_of, documents)):
        whole = np.array([words.digest("".join(text)) if text else 0 for text in batch], _KEY)
        is_long = np.array([len(set(text)) >= FEWEST_WORDS for text in batch])
        long = [text for text, kept in zip(batch, is_long, strict=True) if kept]
        hashes = words.hash_words([word for text in long for word in text])
        starts = words.starts_of(long)
        phrases = words.phrases(hashes, starts, _PHRASE_WORDS)
        sample = phrases[words.min_hash(phrases, starts, _PHRASES)].astype(np.uint32)
        yield _Fingerprints(whole, is_long, _bands(hashes, starts), sample)


def _bands(hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """[texts, BANDS]: each key folds its picked words in the text's order, which a mere likeness lacks."""
    places = words.min_hash(hashes, starts, BANDS * BAND_WIDTH).reshape(-1, BANDS, BAND_WIDTH)
    picked = hashes[np.sort(places, axis=2)]
    keys = words.mix(np.arange(BANDS))
    for column in range(BAND_WIDTH):
        keys = words.mix(keys + picked[:, :, column])
    return keys


def _crowded(values: np.ndarray) -> np.ndarray:
    """[texts, columns]: whether more than CROWD texts have that value in that column."""
    crowded = np.empty(values.shape, bool)
    for index, column in enumerate(values.T):
        _, kinds, counts = np.unique(column, return_inverse=True, return_counts=True)
        crowded[:, index] = counts[kinds] > CROWD
    return crowded


def _group_keys(documents: Sequence[Document]) -> np.ndarray:
    """[documents]: 0 for one with no group."""
    return np.array([words.digest(d.group, b"group") if d.group else 0 for d in documents], _KEY)


def _checksum(keys: np.ndarray) -> np.uint64:
    return words.mix(keys).sum(dtype=np.uint64)
