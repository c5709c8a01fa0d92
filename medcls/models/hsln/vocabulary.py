"""Sentences as word numbers, end to end in one flat array."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from medcls.data import Document
from medcls.data.abstracts import canonical
from medcls.prompts.packing import offsets, ranges

UNKNOWN, NUMBER = "", "0"  # the unknown word is always word 0
LONGEST_RUN = 128  # sentences read together; a longer abstract is read in parts, to bound memory

_NUMBER = re.compile(r"[.\d](?<!\w.)(?:(?<=\d)|\d)\d*(?:[.,]\d+)*")  # 12, 1,000 and .05, but not in hba1c
_TOKEN = re.compile(r"\w+|\S")


def tokenize(text: str) -> list[str]:
    """Lower-cased words and punctuation marks, alike for natural and pre-tokenised text."""
    return _TOKEN.findall(_NUMBER.sub(f" {NUMBER} ", canonical(text).lower()))


@dataclass(frozen=True)
class Sentences:
    tokens: np.ndarray  # [tokens]
    starts: np.ndarray  # [sentences + 1], offsets into `tokens`; no sentence is empty
    cut: np.ndarray  # [sentences]

    @classmethod
    def of(cls, documents: Sequence[Document], number_of: Callable[[str], int], most: int) -> "Sentences":
        """The first `most` words of every segment."""
        tokens, lengths, cut = array("i"), array("i"), array("b")
        for document in documents:
            for text in document.segments:
                words = tokenize(text) or [UNKNOWN]
                cut.append(len(words) > most)
                tokens.extend(map(number_of, words[:most]))
                lengths.append(min(len(words), most))
        return cls(
            np.frombuffer(tokens, np.int32), offsets(np.frombuffer(lengths, np.int32)), np.array(cut, bool)
        )

    def take(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These sentences' tokens end to end, and their lengths."""
        lengths = self.starts[numbers + 1] - self.starts[numbers]
        return self.tokens[ranges(self.starts[numbers], lengths)].astype(np.int64), lengths


def index_words(documents: Sequence[Document], most: int) -> tuple[Sentences, list[str], np.ndarray]:
    """The sentences, with the words that their numbers stand for and each word's count."""
    numbers = defaultdict(count(1).__next__, {UNKNOWN: 0})
    sentences = Sentences.of(documents, numbers.__getitem__, most)
    counts = np.zeros(len(numbers), np.int64)
    np.add.at(counts, sentences.tokens, 1)  # bincount would copy the tokens to twice their size
    return sentences, list(numbers), counts


def renumber(sentences: Sentences, old: list[str], new: list[str]) -> None:
    """Move from one list of words to another, in place."""
    numbers = {word: number for number, word in enumerate(new)}
    sentences.tokens[:] = np.array([numbers.get(word, 0) for word in old], np.int32)[sentences.tokens]


def runs(documents: Sequence[Document]) -> Iterator[tuple[int, int]]:
    """The first and the past-last sentence of each abstract, or of each part of a very long one."""
    for start, stop in pairwise(offsets([len(document.segments) for document in documents]).tolist()):
        for first in range(start, stop, LONGEST_RUN):
            yield first, min(first + LONGEST_RUN, stop)
