"""A sparse vector a segment: its n-grams and, in an abstract, its neighbours' and its position."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from medcls.data import Document
from medcls.data.abstracts import canonical
from medcls.data.records import HAN

# Saved models name these views, so a change to one needs a new name.
VIEWS: dict[str, dict[str, Any]] = {
    "characters": {"analyzer": "char", "ngram_range": (1, 3)},
    "words": {"token_pattern": r"\w+|[^\w\s]", "ngram_range": (1, 2)},
    "word_parts": {"analyzer": "char_wb", "ngram_range": (3, 4)},
}
NEIGHBOUR_WEIGHT = 0.5
PLACES = 10  # positions told apart: from the start, from the end, and as a share of the abstract
HAN_SHARE = 0.1  # of the characters, at which a set counts as Chinese; Latin words take many more of them


@dataclass(frozen=True)
class Features:
    views: dict[str, TfidfVectorizer]
    abstracts: bool

    @classmethod
    def fit(
        cls, documents: Sequence[Document], abstracts: bool, limit: int
    ) -> tuple["Features", sparse.csr_matrix]:
        """The commonest `limit` n-grams of the documents, and the documents' vectors."""
        texts = _texts(documents)
        whole = "".join(texts)
        if len(HAN.findall(whole)) >= HAN_SHARE * len(whole):
            names = ["characters"]
        else:
            names = ["words"] if abstracts else ["words", "word_parts"]
        features = cls({name: _view(name, max_features=limit // len(names)) for name in names}, abstracts)
        return features, features._join([v.fit_transform(texts) for v in features.views.values()], documents)

    @classmethod
    def restore(cls, terms: dict[str, list[str]], idf: dict[str, np.ndarray], abstracts: bool) -> "Features":
        views = {name: _view(name, vocabulary=vocabulary) for name, vocabulary in terms.items()}
        for name, view in views.items():
            view.idf_ = idf[name]
        return cls(views, abstracts)

    def of(self, documents: Sequence[Document]) -> sparse.csr_matrix:
        """[segments, features]"""
        texts = _texts(documents)
        return self._join([view.transform(texts) for view in self.views.values()], documents)

    def _join(self, blocks: list[sparse.csr_matrix], documents: Sequence[Document]) -> sparse.csr_matrix:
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


def _view(name: str, **settings: Any) -> TfidfVectorizer:
    return TfidfVectorizer(**VIEWS[name], **settings, sublinear_tf=True, dtype=np.float32)


def _texts(documents: Sequence[Document]) -> list[str]:
    texts = (canonical(text) if d.is_abstract else text for d in documents for text in d.segments)
    return [unicodedata.normalize("NFKC", text) for text in texts]
