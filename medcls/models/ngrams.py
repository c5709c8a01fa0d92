"""A linear model over hashed words and pairs of words. It needs only NumPy, so it opens fast."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medcls.data import Document
from medcls.data.abstracts import canonical
from medcls.inference.probe import Features, count_ngrams, load_arrays, save_arrays, weigh_ngrams
from medcls.inference.sparse import SparseRows
from medcls.targets import Scores

WEIGHTS_FILE = "ngrams.safetensors"
# Saved models depend on these three.
WORD = re.compile(r"^|[\u3400-\u9fff]|[^\W\u3400-\u9fff]+|\S")  # the empty word marks the start of a text
DIGITS = re.compile(r"\d+")
WORD_BITS = 23  # `count_ngrams` packs two words into one number


@dataclass
class NgramScorer:
    hashes: np.ndarray  # [n-grams]
    idf: np.ndarray  # [n-grams]
    weights: np.ndarray  # [features, contexts, labels]; rounded to half precision, which is how it is saved
    bias: np.ndarray  # [labels]

    def features(self, counts: SparseRows, documents: Sequence[Document]) -> Features:
        sizes = np.array([len(document.segments) for document in documents])
        grams = weigh_ngrams(counts, self.hashes, self.idf)
        return Features.of([grams], sizes, abstracts=self.weights.shape[1] > 1)

    def scores(self, documents: Sequence[Document]) -> Scores:
        if not (documents := [document for document in documents if document.segments]):
            return Scores.of(np.empty((0, len(self.bias)), np.float32))
        return Scores.of(self.features(count_words(documents), documents).times(self.weights) + self.bias)

    def save(self, folder: Path) -> None:
        save_arrays(vars(self) | {"weights": self.weights.astype(np.float16)}, folder / WEIGHTS_FILE)

    @classmethod
    def load(cls, folder: Path) -> "NgramScorer":
        scorer = load_arrays(cls, folder / WEIGHTS_FILE)
        scorer.weights = scorer.weights.astype(np.float32)
        return scorer


def count_words(documents: Sequence[Document]) -> SparseRows:
    """[segments, hashes]. Case is ignored, and all numbers are one word."""
    texts = [WORD.findall(DIGITS.sub("0", text.lower())) for text in plain_texts(documents)]
    words = " ".join(map(" ".join, texts)).encode(errors="replace").split(b" ")
    numbers = np.fromiter(map(zlib.crc32, words), np.uint32, len(words)) % 2**WORD_BITS
    return count_ngrams(numbers, np.repeat(np.arange(len(texts)), list(map(len, texts))), len(texts))


def plain_texts(documents: Sequence[Document]) -> list[str]:
    """Each segment in one spelling, whichever tokeniser or keyboard it came from."""
    texts = (canonical(text) if d.is_abstract else text for d in documents for text in d.segments)
    return [unicodedata.normalize("NFKC", text) for text in texts]
