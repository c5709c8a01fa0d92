"""Groups of documents that must stay on one side of every split: a patient's rows, and near-copies."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from medcls.data.document import Document
from medcls.errors import MedclsError

# In a sheet written from templates, each row is a near-copy of another, and their chain would leave nothing
# to split. So near-copies are joined only while the group stays within these limits.
MOST_OF_ROWS = 0.1
MOST_OF_LABEL = 1 / 3
FEW_ROWS = 6  # a group this small is no chain, however small the sheet


def near_copies(documents: Sequence[Document]) -> list[int]:
    """[documents]: a number that copies and near-copies share, which is the index of the first of them.

    Labels and given groups play no part. A document with no text is a copy of nothing.
    """
    return _Groups([()] * len(documents)).join_copies(documents)


def with_groups(documents: Sequence[Document]) -> list[Document]:
    """The documents, with one `group` for all that are linked by a given group or as near-copies."""
    groups = _Groups([document.labels for document in documents])
    first: dict[str, int] = {}
    for index, document in enumerate(documents):
        if document.group:
            groups.join(first.setdefault(document.group, index), index)
    numbers = groups.join_copies(documents, all_copies=not first)
    # No patient has such a name, so it cannot be mistaken for a given group.
    return [
        replace(d, group=f"linked to {number}", given_group=d.patient)
        for d, number in zip(documents, numbers, strict=True)
    ]


def groups_to_split(documents: Sequence[Document]) -> list[list[int]]:
    """The indices of each group's documents. Those with no `group` go by their identical text."""
    groups: dict[Hashable, list[int]] = defaultdict(list)
    for index, document in enumerate(documents):
        groups[document.group or document.segments].append(index)
    if len(groups) == 1 and len(documents) > 1 and documents[0].group:
        raise MedclsError(
            f"All {len(documents):,} rows are in one group, so none can be set aside to test on. Rows are "
            "grouped when they have the same value in data.group_column, or the same text. "
            "Set data.group_column to a column that tells more of them apart, or add rows from other groups."
        )
    return list(groups.values())


class _Groups:
    """Disjoint sets of rows. Each is known by its first row, and keeps count of its rows and labels."""

    def __init__(self, labels: Sequence[tuple[str | None, ...]]) -> None:
        self._parents = list(range(len(labels)))
        self._sizes = [1] * len(labels)
        self._labels = [dict.fromkeys(filter(None, row), 1) for row in labels]
        self._most_rows = max(MOST_OF_ROWS * len(labels), FEW_ROWS)
        totals = Counter(label for row in self._labels for label in row)
        self._most_of_label = {
            label: max(MOST_OF_LABEL * total, min(FEW_ROWS, total / 2)) for label, total in totals.items()
        }

    def join_copies(self, documents: Sequence[Document], all_copies: bool = True) -> list[int]:
        """Join the copies, then the near-copies that there is room for. Gives each row's group.

        Among patients, a stock phrase such as "follow-up" would link them all, so there copies need room too.
        """
        from medcls.data.copies import find_copies  # it needs NumPy, and reading a file does not

        same, near = find_copies(documents)
        for index, first in enumerate(same.tolist()):
            if all_copies or self._have_room(self._find(first), self._find(index)):
                self.join(first, index)
        for one, other in near.tolist():
            if self._have_room(self._find(one), self._find(other)):
                self.join(one, other)
        return [self._find(index) for index in range(len(documents))]

    def join(self, one: int, other: int) -> None:
        kept, joining = sorted((self._find(one), self._find(other)))
        if kept != joining:
            self._parents[joining] = kept
            self._sizes[kept] += self._sizes[joining]
            fewer, more = sorted((self._labels[kept], self._labels[joining]), key=len)
            for label, count in fewer.items():
                more[label] = more.get(label, 0) + count
            self._labels[kept] = more

    def _have_room(self, one: int, other: int) -> bool:
        ours, theirs = self._labels[one], self._labels[other]
        return self._sizes[one] + self._sizes[other] <= self._most_rows and all(
            ours[label] + theirs[label] <= self._most_of_label[label] for label in ours.keys() & theirs.keys()
        )

    def _find(self, row: int) -> int:
        while (parent := self._parents[row]) != row:
            self._parents[row] = self._parents[parent]  # halves the path for the next search
            row = self._parents[row]
        return row
