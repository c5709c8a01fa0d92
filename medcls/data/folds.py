"""Folds for cross-validation."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from medcls.data.document import Document
from medcls.errors import MedclsError


def folds(documents: Sequence[Document], count: int, seed: int) -> list[list[int]]:
    """The indices of each fold's documents, ascending, with every label spread as evenly as it can be.

    Identical texts share a fold. No fold is empty: with fewer than `count` different texts, there are fewer.
    """
    if count < 2:
        raise MedclsError(f"Cross-validation needs at least 2 folds, not {count}.")
    copies = defaultdict(list)
    for index, document in enumerate(documents):
        copies[document.segments].append(index)
    groups = list(copies.values())
    random.Random(seed).shuffle(groups)
    groups.sort(key=len, reverse=True)  # the small ones come last, to even out the sizes

    frequency = Counter(label for document in documents for label in set(document.labels))
    strata = defaultdict(list)  # a group goes by its rarest label
    for group in groups:
        labels = {label for index in group for label in documents[index].labels if label is not None}
        strata[min(((frequency[label], label) for label in labels), default=None)].append(group)

    members: list[list[int]] = [[] for _ in range(count)]
    for stratum in strata.values():
        dealt = [0] * count
        for group in stratum:
            _, _, fold = min(zip(dealt, map(len, members), range(count), strict=True))
            dealt[fold] += len(group)
            members[fold] += group
    return [sorted(fold) for fold in members if fold]


def split_folds(
    documents: Sequence[Document], count: int, seed: int
) -> Iterator[tuple[list[Document], list[Document], np.ndarray]]:
    """For each fold: the other documents, its own, and its segments' places among all the segments."""
    owner = segment_owners(documents)
    for fold in folds(documents, count, seed):
        held = set(fold)
        rest = [document for index, document in enumerate(documents) if index not in held]
        yield rest, [documents[index] for index in fold], np.flatnonzero(np.isin(owner, fold))


def segment_owners(documents: Sequence[Document]) -> np.ndarray:
    """[segments]: the index of each one's document."""
    return np.repeat(np.arange(len(documents)), [len(document.segments) for document in documents])
