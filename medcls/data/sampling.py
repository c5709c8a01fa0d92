"""Seeded subsets of labelled documents. Each keeps the order of its input."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from medcls.data.document import Document
from medcls.data.groups import groups_to_split
from medcls.errors import MedclsError

NO_LABEL = ""  # among several labels a text, having none is sampled like a label
ENOUGH = 0.75  # of the rows that were to be held out


def hold_out(
    documents: Sequence[Document], fraction: float, seed: int
) -> tuple[list[Document], list[Document]]:
    """Split into (train, held), by label, with each group whole. Every label keeps a place in train."""
    if not 0 <= fraction < 1:
        raise MedclsError(f"The fraction to hold out must be at least 0 and below 1, not {fraction}.")
    if not fraction:
        return list(documents), []
    groups = groups_to_split(documents)
    strata = _strata(documents, groups, seed)
    in_train = label_counts(documents)
    held: set[int] = set()

    def hold(group: list[int]) -> bool:
        leaving = label_counts(documents[index] for index in group)
        if can_leave := all(in_train[label] > count for label, count in leaving.items()):
            held.update(group)
            in_train.subtract(leaving)
        return can_leave

    owed = 0.0  # carried from label to label, so that many small classes still add up to the fraction
    for stratum in strata.values():
        owed += fraction * sum(map(len, stratum))
        for group in stratum:
            if len(group) <= 2 * owed and hold(group):
                owed -= len(group)
        owed = min(owed, 0.5)

    # Groups too large for their labels' shares can leave far too few. The smallest then make up the number.
    wanted = round(fraction * len(documents)) if len(groups) < len(documents) else 0
    for group in sorted(chain.from_iterable(strata.values()), key=len):
        too_many = held and len(held) + len(group) > len(documents) / 2
        if len(held) >= ENOUGH * wanted or too_many:
            break
        if group[0] not in held:
            hold(group)
    return _pick(documents, set(range(len(documents))) - held), _pick(documents, held)


def take_shots(documents: Sequence[Document], shots: int, seed: int) -> list[Document]:
    """`shots` documents a label, or all that it has. A document counts for each of its labels."""
    if shots < 1:
        raise MedclsError(f"data.shots must be at least 1, not {shots}.")
    frequency = label_counts(documents)
    strata = _row_strata(documents, seed)
    taken: Counter[str] = Counter()
    chosen = []
    for stratum in sorted(strata, key=frequency.__getitem__):  # rare labels bring common ones with them
        for index in strata[stratum]:
            labels = _labels(documents[index])
            if any(taken[label] < shots for label in labels):
                taken.update(labels)
                chosen.append(index)
    return _pick(documents, chosen)


def take_fraction(documents: Sequence[Document], fraction: float, seed: int) -> list[Document]:
    """The first abstracts, or that share of each label's texts. A larger fraction holds a smaller one."""
    if not 0 < fraction <= 1:
        raise MedclsError(f"data.fraction must be above 0 and at most 1, not {fraction}.")
    if documents and documents[0].is_abstract:
        return list(documents[: max(1, round(fraction * len(documents)))])
    chosen: set[int] = set()
    first: dict[str, int] = {}  # of each label, since one that is never a text's rarest has no stratum
    for stratum in _row_strata(documents, seed).values():
        chosen.update(stratum[: max(1, round(fraction * len(stratum)))])
        for index in stratum:
            for label in _labels(documents[index]):
                first.setdefault(label, index)
    return _pick(documents, chosen.union(first.values()))


def label_counts(documents: Iterable[Document]) -> Counter[str]:
    """How many documents have each label."""
    return Counter(label for document in documents for label in _labels(document))


def rarest(labels: Iterable[str], frequency: Counter[str]) -> str:
    """The label by which a document or a group with these labels is stratified."""
    return min(labels, key=lambda label: (frequency[label], label), default=NO_LABEL)


def _labels(document: Document) -> set[str]:
    labels = {label for label in document.labels if label is not None}
    return labels or ({NO_LABEL} if document.several_labels else set())


def _strata(documents: Sequence[Document], groups: list[list[int]], seed: int) -> dict[str, list[list[int]]]:
    """The groups, shuffled, by their rarest label. Abstracts are all one stratum."""
    order = list(range(len(documents)))
    random.Random(seed).shuffle(order)
    frequency = label_counts(documents)
    # A group is drawn by its first text alone. Drawn by any row, the largest groups would always come first.
    drawn_by = {i: g for g in groups for i in g if documents[i].segments == documents[g[0]].segments}
    waiting = {group[0] for group in groups}
    strata = defaultdict(list)
    for index in order:
        if (group := drawn_by.get(index)) and group[0] in waiting:
            waiting.remove(group[0])
            labels = (label for member in group for label in _labels(documents[member]))
            strata[NO_LABEL if documents[index].is_abstract else rarest(labels, frequency)].append(group)
    return strata


def _row_strata(documents: Sequence[Document], seed: int) -> dict[str, list[int]]:
    strata = _strata(documents, [[index] for index in range(len(documents))], seed)
    return {label: [index for (index,) in stratum] for label, stratum in strata.items()}


def _pick(documents: Sequence[Document], indices: Iterable[int]) -> list[Document]:
    return [documents[index] for index in sorted(indices)]
