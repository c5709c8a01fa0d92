"""The set of labels, and their spellings."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from medcls.data.document import Document
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

INVISIBLE = re.compile("[\u200b\u2060\ufeff]")  # they come along when a label is pasted from a page
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


def label_key(label: str) -> str:
    """What the spellings of one label have in common: case, spacing and width do not count."""
    label = unicodedata.normalize("NFC", INVISIBLE.sub("", label)).translate(FULL_WIDTH)
    return " ".join(label.split()).casefold()


def count_labels(documents: Iterable[Document]) -> Counter[str]:
    counts = Counter(chain.from_iterable(document.labels for document in documents))
    return Counter({label: count for label, count in counts.items() if label is not None})


def unify_labels(documents: Iterable[Document]) -> list[Document]:
    """Spell each label one way: the commonest, or the earliest among equals."""
    documents = list(documents)
    counts = count_labels(documents)
    spellings: Counter[str] = Counter()
    for label, count in counts.items():
        spellings[label.strip()] += count
    best: dict[str, str] = {}
    for label, _ in spellings.most_common():
        if (chosen := best.setdefault(label_key(label), label)) != label:
            log.info("Reading the label %r as %r", label, chosen)
    return _renamed(documents, {label: best[label_key(label)] for label in counts})


def label_names(documents: Sequence[Document]) -> list[str]:
    """The labels in sorted order; there must be two or more."""
    names = sorted(count_labels(documents))
    if len(names) < 2:
        place = documents[0].origin.rpartition(", ")[0] if documents else ""
        found = f"only the label {names[0]!r}" if names else "no labels"
        raise MedclsError(
            f"{place or 'The training data'} has {found}. Add examples of at least two classes."
        )
    return names


def conform_labels(
    documents: Iterable[Document], labels: Sequence[str], ignore: Iterable[str] = ()
) -> list[Document]:
    """Spell labels as in `labels`. Those in `ignore` become None, or leave a set; any other is an error."""
    documents = list(documents)
    known: dict[str, str | None] = {label_key(label): label for label in labels}
    known |= dict.fromkeys(map(label_key, ignore))
    found = count_labels(documents)
    for label in found:
        if label_key(label) not in known:
            document = next(document for document in documents if label in document.labels)
            raise MedclsError(
                f"{document.origin or f'Record {document.id}'}: the label {label!r} is not in the training "
                f"data, which has {', '.join(labels)}. Correct it, or add training examples of it."
            )
    return _renamed(documents, {label: known[label_key(label)] for label in found})


def _renamed(documents: list[Document], names: Mapping[str, str | None]) -> list[Document]:
    changes: dict[str | None, str | None] = {old: new for old, new in names.items() if old != new}
    if not changes:
        return documents

    def renamed(document: Document) -> Document:
        labels = tuple(changes.get(label, label) for label in document.labels)
        if document.several_labels:
            labels = tuple(sorted({label for label in labels if label is not None}))
        return document if labels == document.labels else replace(document, labels=labels)

    return list(map(renamed, documents))
