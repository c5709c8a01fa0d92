"""Folds for cross-validation."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from medcls.data.document import Document
from medcls.data.groups import groups_to_split
from medcls.data.sampling import label_counts, rarest
from medcls.errors import MedclsError


def folds(documents: Sequence[Document], count: int, seed: int) -> list[list[int]]:
    """The indices of each fold's documents, ascending, with every label spread as evenly as it can be.

    A group shares a fold. No fold is empty: with fewer than `count` groups, there are fewer.
    """
    if count < 2:
        raise MedclsError(f"Cross-validation needs at least 2 folds, not {count}.")
    groups = groups_to_split(documents)
    random.Random(seed).shuffle(groups)
    groups.sort(key=len, reverse=True)  # the small ones come last, to even out the sizes

    frequency = label_counts(documents)
    strata = defaultdict(list)
    for group in groups:
        labels = label_counts(documents[index] for index in group)
        stratum = rarest(labels, frequency)
        if documents[group[0]].is_abstract or not labels:  # every abstract has the common labels
            labels = Counter({stratum: len(group)})
        strata[stratum].append((group, labels))

    # scikit-learn's StratifiedGroupKFold spreads labels as evenly, but takes over ten times as long,
    # and knows only one label a row.
    members: list[list[int]] = [[] for _ in range(count)]
    dealt: dict[str, list[int]] = defaultdict(lambda: [0] * count)  # a label's documents in each fold
    for group, labels in chain.from_iterable(strata.values()):
        # The fold where the group adds least to the sum of the squares of each label's shares.
        pulls = [
            (dealt[label], rows / max(frequency[label], 1) ** 2) for label, rows in sorted(labels.items())
        ]
        costs = [sum(held[fold] * pull for held, pull in pulls) for fold in range(count)]
        _, _, fold = min(zip(costs, map(len, members), range(count), strict=True))
        members[fold] += group
        for label, rows in labels.items():
            dealt[label][fold] += rows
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


def segment_count(documents: Sequence[Document]) -> int:
    return sum(len(document.segments) for document in documents)


def segment_owners(documents: Sequence[Document]) -> np.ndarray:
    """[segments]: the index of each one's document."""
    return np.repeat(np.arange(len(documents)), [len(document.segments) for document in documents])
