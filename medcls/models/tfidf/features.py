"""A sparse vector a segment: its n-grams and, in an abstract, its neighbours' and its position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.preprocessing import normalize

from medcls.data import Document
from medcls.data.records import HAN
from medcls.models.ngrams import plain_texts

# Saved models name these views, so a change to one needs a new name.
VIEWS: dict[str, dict[str, Any]] = {
    "characters": {"analyzer": "char", "ngram_range": (1, 3)},
    "words": {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
    "word_parts": {"analyzer": "char_wb", "ngram_range": (3, 4)},
}
HASHES = 2**24  # an n-gram is kept as one of these numbers, so a model holds no names
NEIGHBOUR_WEIGHT = 0.5
PLACES = 10  # positions told apart: from the start, from the end, and as a share of the abstract
HAN_SHARE = 0.1  # of the characters, at which a set counts as Chinese; Latin words take many more of them


Count = Callable[[str, Sequence[str]], sparse.csr_matrix]


def count_view(name: str, texts: Sequence[str]) -> sparse.csr_matrix:
    """[texts, HASHES]"""
    plain = {"n_features": HASHES, "alternate_sign": False, "norm": None, "dtype": np.float32}
    return HashingVectorizer(**VIEWS[name], **plain).transform(texts)


def counting_once(documents: Sequence[Document]) -> Count:
    """`count_view` for these documents' texts. Counting is most of a fit, and the folds share their texts."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(plain_texts(documents)))}
    whole = cache(lambda name: count_view(name, list(rows)))
    return lambda name, texts: whole(name)[[rows[text] for text in texts]]


@dataclass(frozen=True)
class View:
    """One way of cutting text into n-grams, and those that were kept."""

    name: str
    hashes: np.ndarray  # [n-grams], ascending
    idf: np.ndarray  # [n-grams]
    terms: list[str] | None = None  # format version 1 has these in place of hashes

    @classmethod
    def fit(cls, name: str, counts: sparse.csr_matrix, limit: int) -> tuple["View", sparse.csr_matrix]:
        hashes, columns, holders = np.unique(counts.indices, return_inverse=True, return_counts=True)
        kept = np.sort(np.argsort(-np.bincount(columns, counts.data), kind="stable")[:limit])
        idf = np.log((1 + counts.shape[0]) / (1 + holders[kept])) + 1
        view = cls(name, hashes[kept], idf.astype(np.float32))
        return view, view._weigh(view._keep(counts))

    def of(self, texts: Sequence[str], count: Count) -> sparse.csr_matrix:
        if self.terms is None:
            return self._weigh(self._keep(count(self.name, texts)))
        counter = CountVectorizer(**VIEWS[self.name], vocabulary=self.terms, dtype=np.float32)
        return self._weigh(counter.transform(texts))

    def _keep(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        columns = self.hashes.searchsorted(counts.indices).clip(max=len(self.hashes) - 1)
        values = counts.data * (self.hashes[columns] == counts.indices)
        kept = sparse.csr_matrix((values, columns, counts.indptr), (counts.shape[0], len(self.hashes)))
        kept.eliminate_zeros()
        return kept

    def _weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.data = (1 + np.log(counts.data)) * self.idf[counts.indices]
        return normalize(counts, copy=False)


@dataclass(frozen=True)
class Features:
    views: Sequence[View]
    abstracts: bool
    count: Count = count_view

    @classmethod
    def fit(
        cls, documents: Sequence[Document], abstracts: bool, limit: int, count: Count = count_view
    ) -> tuple["Features", sparse.csr_matrix]:
        """The commonest `limit` n-grams of the documents, and the documents' vectors."""
        texts = plain_texts(documents)
        whole = "".join(texts)
        if len(HAN.findall(whole)) >= HAN_SHARE * len(whole):
            names = ["characters"]
        else:
            names = ["words"] if abstracts else ["words", "word_parts"]
        fitted = (View.fit(name, count(name, texts), limit // len(names)) for name in names)
        views, blocks = zip(*fitted, strict=True)
        features = cls(views, abstracts, count)
        return features, features._join(blocks, documents)

    def of(self, documents: Sequence[Document]) -> sparse.csr_matrix:
        """[segments, features]"""
        texts = plain_texts(documents)
        return self._join([view.of(texts, self.count) for view in self.views], documents)

    def _join(self, blocks: Sequence[sparse.csr_matrix], documents: Sequence[Document]) -> sparse.csr_matrix:
        own = sparse.hstack(blocks, format="csr")
        if not self.abstracts:
            return own
        sizes = [len(document.segments) for document in documents]
        length, before = np.repeat(sizes, sizes), np.concatenate([np.arange(size) for size in sizes])
        after = length - 1 - before
        to_next = sparse.diags(NEIGHBOUR_WEIGHT * (after[:-1] > 0), 1, shape=(len(after),) * 2, format="csr")
        one_hot = sparse.identity(PLACES, format="csr")
        places = [one_hot[np.minimum(at, PLACES - 1)] for at in (before, after, PLACES * before // length)]
        context = sparse.hstack(places, format="csr") * NEIGHBOUR_WEIGHT
        return sparse.hstack([own, to_next.T.tocsr() @ own, to_next @ own, context], format="csr")
