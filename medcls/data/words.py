"""Texts as hashed words, for recognising copies.

Saved models hold keys made from these hashes, so no result here may change. They depend on no library's
random numbers, and on no process's own `hash`.
"""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from medcls.data.document import Document

# Scripts that put no space between words, and so go by characters: Thai and Lao, kana, Han.
UNSPACED = "\u0e01-\u0eff\u3041-\u30fa\u3400-\u9fff\U00020000-\U0003ffff"
VOWEL_SIGNS = "\u0900-\u0963\u0980-\u0dff"  # of the Indic scripts, which \w leaves out
_WORD = re.compile(
    rf"""[ ]?(
        [a-z]+(?=[ ,.])  # the commonest case of the next line, which is slower
        | [^\W\d_{UNSPACED}]+
        | \d+(?:\.\d+)?  # 10.5 is not 105
        | [{UNSPACED}{VOWEL_SIGNS}]
        | [+<>≤≥↑↓]  # HER2+ is not HER2-
    )""",
    re.VERBOSE,
)
_CHARACTER = re.compile(f"[{UNSPACED}{VOWEL_SIGNS}]")
_BATCH_WORDS = 30_000  # small enough for the processor's cache

Text = TypeVar("Text", bound=Sequence)


def words_of(document: Document) -> list[str]:
    """Without case, spacing or punctuation. A text of nothing but punctuation keeps it."""
    text = unicodedata.normalize("NFKC", " ".join(document.segments)).casefold()
    return _WORD.findall(text) or text.split()


def word_length(words: Sequence[str]) -> float:
    """How many of these make one real word: from 1 in English to 2 in Chinese."""
    text = "".join(words)
    return 1 if text.isascii() else 1 / (1 - len(_CHARACTER.findall(text)) / len(words) / 2)


def digest(text: str, kind: bytes = b"text") -> int:
    """A 64-bit key. Equal texts of different kinds get different keys."""
    found = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8, person=kind)
    return int.from_bytes(found.digest(), "little")


def hash_words(words: Sequence[str]) -> np.ndarray:
    """[words] of uint32."""
    encoded = " ".join(words).encode(errors="surrogatepass").split()  # quicker than one by one
    return np.fromiter(map(zlib.crc32, encoded), np.uint32, len(encoded))


def batches(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """The texts in order, in lists of about the same number of words."""
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH_WORDS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble into uint64, with the constants of SplitMix64."""
    values = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


# Below, texts lie end to end in one array, and `starts` is where each begins. None is empty.


def starts_of(texts: Sequence[Sequence]) -> np.ndarray:
    return np.cumsum([0, *map(len, texts)])[:-1]


def bigrams(words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """[words]: a hash of each word with the one before it in its text."""
    before = np.roll(mix(words), 1)
    before[starts] = 0
    return mix(before + words)


def min_hash(items: np.ndarray, starts: np.ndarray, count: int) -> np.ndarray:
    """[texts, count]: the place in `items` of each text's first item, in `count` shuffles of all values.

    Two texts pick the same value about as often as the share of their values that they have in common.
    """
    high = mix(items) << np.uint64(32)
    places = np.arange(len(items), dtype=np.uint64)  # ride in the low half, which multiplying leaves empty
    factors = mix(np.arange(count)) | np.uint64(1)
    least = [np.minimum.reduceat(high * factor | places, starts) for factor in factors]
    return np.stack(least, axis=1).astype(np.uint32)
