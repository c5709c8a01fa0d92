"""Seeded subsets of labelled documents. Each keeps the order of its input."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from medcls.data.document import Document
from medcls.errors import MedclsError


def hold_out(
    documents: Sequence[Document], fraction: float, seed: int
) -> tuple[list[Document], list[Document]]:
    """Split into (train, held): queries by label, abstracts whole. Every label keeps a place in train."""
    if not 0 <= fraction < 1:
        raise MedclsError(f"The fraction to hold out must be at least 0 and below 1, not {fraction}.")
    copies = defaultdict(list)  # identical texts move together
    for index, document in enumerate(documents):
        copies[document.segments].append(index)
    in_train = _label_counts(documents)
    held: set[int] = set()
    owed = 0.0  # carried from label to label, so that many small classes still add up to the fraction
    for stratum in _strata(documents, seed):
        owed += fraction * len(stratum) - len(held.intersection(stratum))
        members = set(stratum)
        for index in stratum:
            if owed < 0.5:
                break
            group = copies.pop(documents[index].segments, [])
            leaving = _label_counts(documents[copy] for copy in group)
            share = len(members.intersection(group))
            if share <= 2 * owed and all(in_train[label] > count for label, count in leaving.items()):
                held.update(group)
                in_train.subtract(leaving)
                owed -= share
        owed = min(owed, 0.5)
    return _pick(documents, set(range(len(documents))) - held), _pick(documents, held)


def take_shots(documents: Sequence[Document], shots: int, seed: int) -> list[Document]:
    """`shots` documents a label, or all that it has. An abstract counts for each label in it."""
    if shots < 1:
        raise MedclsError(f"data.shots must be at least 1, not {shots}.")
    taken: Counter[str] = Counter()
    chosen = []
    for stratum in _strata(documents, seed):
        for index in stratum:
            labels = _label_counts([documents[index]])
            if any(taken[label] < shots for label in labels):
                taken.update(labels)
                chosen.append(index)
    return _pick(documents, chosen)


def take_fraction(documents: Sequence[Document], fraction: float, seed: int) -> list[Document]:
    """The first abstracts, or that share of each label's queries. A larger fraction holds a smaller one."""
    if not 0 < fraction <= 1:
        raise MedclsError(f"data.fraction must be above 0 and at most 1, not {fraction}.")
    in_order = bool(documents) and documents[0].is_abstract
    strata = [list(range(len(documents)))] if in_order else _strata(documents, seed)
    return _pick(
        documents, (i for stratum in strata for i in stratum[: max(1, round(fraction * len(stratum)))])
    )


def _strata(documents: Sequence[Document], seed: int) -> list[list[int]]:
    """Shuffled indices: a list for each label of queries, and one for all abstracts."""
    order = list(range(len(documents)))
    random.Random(seed).shuffle(order)
    strata = defaultdict(list)
    for index in order:
        strata[() if documents[index].is_abstract else documents[index].labels].append(index)
    return list(strata.values())


def _label_counts(documents: Iterable[Document]) -> Counter[str]:
    """How many documents have each label."""
    return Counter(label for document in documents for label in set(document.labels) if label is not None)


def _pick(documents: Sequence[Document], indices: Iterable[int]) -> list[Document]:
    return [documents[index] for index in sorted(indices)]
