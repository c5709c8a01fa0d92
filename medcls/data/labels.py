"""The set of labels, and their spellings."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from medcls.data.document import Document
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

INVISIBLE = re.compile("[\u200b\u2060\ufeff]")  # they come along when a label is pasted from a page
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")
FULL_STOP = re.compile(r"(?<=\w)[.。]$")
FRACTION = re.compile(r"\d\.\d*[1-9]")
LABELS_LISTED = 50
CODE_DIGITS = 3  # ICD-9 has 250.0 beside 250.00


def label_key(label: str) -> str:
    """What the spellings of a label share: case, spacing, width, a full stop and a ".0" do not count."""
    label = unicodedata.normalize("NFC", INVISIBLE.sub("", label)).translate(FULL_WIDTH)
    label = " ".join(label.split()).casefold()
    label = FULL_STOP.sub("", label)
    return (
        whole[1] if (whole := WHOLE.fullmatch(label)) and len(whole[1].lstrip("-")) < CODE_DIGITS else label
    )


def _keys(labels: Iterable[str]) -> dict[str, str]:
    """Each label's key. 250.0 is 250 too, unless a label such as 250.1 shows that they are codes."""
    keys = {label: label_key(label) for label in labels}
    if any(FRACTION.search(key) for key in keys.values()):
        return keys
    plain = set(keys.values())
    return {
        label: whole[1] if (whole := WHOLE.fullmatch(key)) and whole[1] in plain else key
        for label, key in keys.items()
    }


def count_labels(documents: Iterable[Document]) -> Counter[str]:
    counts = Counter(chain.from_iterable(document.labels for document in documents))
    return Counter({label: count for label, count in counts.items() if label is not None})


def unify_labels(documents: Iterable[Document]) -> list[Document]:
    """Spell each label one way: the commonest, or the earliest among equals; but 1 rather than 1.0."""
    documents = list(documents)
    counts = count_labels(documents)
    spellings: Counter[str] = Counter()
    for label, count in counts.items():
        spellings[label.strip()] += count
    keys = _keys([*counts, *spellings])
    best = {
        key: label for label in spellings if (key := keys[label]) == label and label.lstrip("-").isdecimal()
    }
    for label, _ in spellings.most_common():
        if (chosen := best.setdefault(keys[label], label)) != label:
            log.info("Reading the label %r as %r", label, chosen)
    return _renamed(documents, {label: best[keys[label]] for label in counts})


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


def unknown_labels(found: Collection[str], known: Collection[str]) -> list[str]:
    """Those of `found` that are no spelling of a known label."""
    keys = _keys([*known, *found])
    known_keys = {keys[label] for label in known}
    return [label for label in found if keys[label] not in known_keys]


def known_label(name: str, labels: Sequence[str]) -> str:
    """The one of a model's `labels` that a user means by `name`."""
    keys = _keys([*labels, name])
    if found := name if name in labels else next((own for own in labels if keys[own] == keys[name]), None):
        return found
    listed = ", ".join(labels[:LABELS_LISTED]) + ", ..." * (len(labels) > LABELS_LISTED)
    raise MedclsError(f"The model has no label {name!r}. Choose one of its labels: {listed}.")


def conform_labels(
    documents: Iterable[Document], labels: Sequence[str], ignore: Iterable[str] = ()
) -> list[Document]:
    """Spell labels as in `labels`. Those in `ignore` become None, or leave a set; any other is an error."""
    documents = list(documents)
    found, ignore = count_labels(documents), list(ignore)
    for label in unknown_labels(found, [*labels, *ignore]):
        document = next(document for document in documents if label in document.labels)
        raise MedclsError(
            f"{document.origin or f'Record {document.id}'}: the label {label!r} is not in the training "
            f"data, which has {', '.join(labels)}. Correct it, add training examples of it, "
            "or leave it out with data.ignore_labels (for `evaluate`, --ignore-label)."
        )
    keys = _keys([*labels, *ignore, *found])
    known: dict[str, str | None] = {keys[label]: label for label in labels}
    known |= dict.fromkeys(keys[label] for label in ignore)
    names = {label: known[keys[label]] for label in found}
    # An older model can have both 1 and 1.0.
    return _renamed(documents, {old: new for old, new in names.items() if new is None or old not in labels})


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
