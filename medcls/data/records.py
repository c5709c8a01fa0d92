"""From a row of a table or of JSON to a Document, and between one text and its sentences."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from medcls.data.columns import ABSTRACT, TEXT, Columns, Row, find
from medcls.data.document import Document, join_fields
from medcls.data.identifiers import UNKNOWN
from medcls.data.labels import label_key
from medcls.errors import MedclsError

HAN = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
NO_ABSTRACT = "[No abstract available]"  # what Scopus puts in an empty cell
# Spaces, controls, joiners, marks of direction, variation selectors and blank fillers.
INVISIBLE = re.compile(
    r"[\s\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    r"\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]+"
)
WHOLE_NUMBER = re.compile(r"(?<=\d)\.0$")  # pandas makes floats of a column that has a gap

ReadLabels = Callable[[Any, str], tuple[tuple[str, ...], bool]]


class RowReader:
    """Makes a text of each row, or an abstract when the row lists sentences."""

    def __init__(
        self, columns: Columns, read_labels: ReadLabels | None, *, abstracts: bool, keeps_rows: bool
    ) -> None:
        """With `abstracts`, texts keep their markup, which tells `as_abstract` where the sections are."""
        self.columns, self.read_labels, self.keeps_rows = columns, read_labels, keeps_rows
        self._whole_abstracts = {
            column
            for name, column in columns.texts.items()
            if not abstracts and find([name, str(column)], ABSTRACT)
        }
        self._groups: dict[str, str] = {}  # the first spelling of each

    def document(self, row: Row, number: int, origin: str) -> Document:
        columns = self.columns
        label = row.get(columns.label) if columns.label else None
        labels: tuple[str | None, ...] = ()
        headings: tuple[str, ...] = ()
        fields, several = {}, False
        if is_abstract := is_abstract_row(row, columns):
            segments, labels, headings = _sentences(row[columns.text], label, columns.sentence_label, origin)
        else:
            if len(columns.texts) > 1:
                fields = {name: self._text(row, column, origin) for name, column in columns.texts.items()}
                segments = join_fields(fields)
            else:
                segments = (text,) if (text := self._text(row, columns.text, origin)) else ()
            if self.read_labels:
                labels, several = self.read_labels(label, origin)
        pmid = _pmid(cell_text(row.get(columns.pmid), origin)) if columns.pmid else ""
        id_ = cell_text(row.get(columns.id), origin) if columns.id else ""
        has_title = columns.title and columns.title != columns.text
        return Document(
            id=(pmid if columns.id == columns.pmid else id_) or str(number),
            segments=segments,
            labels=labels,
            is_abstract=is_abstract,
            title=self._text(row, columns.title, origin) if has_title else "",
            headings=headings,
            pmid=pmid,
            doi=cell_text(row.get(columns.doi), origin) if columns.doi else "",
            columns=row if self.keeps_rows else {},
            origin=origin,
            fields=fields,
            several_labels=several,
            group=self._group(cell_text(row.get(columns.group), origin)) if columns.group else "",
        )

    def _text(self, row: Row, column: str | None, origin: str) -> str:
        if column is None:
            return ""
        value = row.get(column)
        if isinstance(value, list) and _lists_sentences(row, column):
            return join_text(_sentences(value, None, None, origin)[0])
        text = cell_text(value, origin)
        if column in self._whole_abstracts:
            return whole_abstract(text)
        return "" if text == NO_ABSTRACT else text

    def _group(self, name: str) -> str:
        name = WHOLE_NUMBER.sub("", name)
        return "" if (key := label_key(name)) in UNKNOWN else self._groups.setdefault(key, name)


def is_abstract_row(row: Row, columns: Columns) -> bool:
    """Whether its labels are one a sentence. As one of several texts, a list of sentences is joined."""
    return len(columns.texts) == 1 and _lists_sentences(row, columns.text)


def _lists_sentences(row: Row, column: str) -> bool:
    """Under "text", a list is more likely a whole column than one abstract's sentences."""
    return isinstance(row.get(column), list) and not find([column], TEXT)


def _pmid(text: str) -> str:
    """Screening tools write 0 for a record that has none."""
    text = WHOLE_NUMBER.sub("", text)
    return "" if text == "0" or text.casefold() in UNKNOWN else text


def as_abstract(document: Document) -> Document:
    """`document` with a segment a sentence."""
    if document.is_abstract:
        return document
    from medcls.data.abstracts import split_abstract

    sentences, headings = split_abstract(document.segments[0]) if document.segments else ((), ())
    return replace(document, segments=sentences, headings=headings, labels=(), is_abstract=True, fields={})


def whole_abstract(text: str) -> str:
    """The text that is read from a column of abstracts, when they are not split."""
    from medcls.data.abstracts import clean_abstract

    return clean_text(clean_abstract(text))


def as_query(document: Document) -> Document:
    """`document` as one text."""
    if not document.is_abstract:
        return document
    segments = (join_text(document.segments),) if document.segments else ()
    return replace(document, segments=segments, headings=(), labels=(), is_abstract=False)


def clean_text(text: str) -> str:
    """Without padding, and without half an emoji, which JSON can spell and no tokenizer accepts.

    A text that shows nothing is empty.
    """
    if not text.isascii():
        text = text.encode(errors="replace").decode()
    return "" if INVISIBLE.fullmatch(text) else text.replace("\0", "").strip()


def join_text(pieces: Iterable[str]) -> str:
    """Join lines or sentences with spaces, except between Chinese characters."""
    parts: list[str] = []
    for piece in pieces:
        if parts and not (HAN.match(parts[-1][-1:]) and HAN.match(piece)):
            parts.append(" ")
        parts.append(piece)
    return "".join(parts)


def _sentences(
    sentences: list[Any], labels: Any, key: str | None, origin: str
) -> tuple[tuple[str, ...], tuple[str | None, ...], tuple[str, ...]]:
    """Texts, labels and headings, from two parallel lists or from objects with their label under `key`."""
    items = [item if isinstance(item, dict) and "text" in item else {"text": item} for item in sentences]
    if labels is None:
        labels = [item.get(key) if key else None for item in items]
    if not isinstance(labels, list) or len(labels) != len(sentences):
        raise MedclsError(f"{origin} has {len(sentences)} sentences, so it needs a list of as many labels.")
    items = [{**item, "label": label} for item, label in zip(items, labels, strict=True)]
    items = [item for item in items if cell_text(item["text"], origin)]
    names = tuple(_label(item["label"], origin) for item in items)
    headings = tuple(cell_text(item.get("heading"), origin) for item in items)
    texts = tuple(cell_text(item["text"], origin) for item in items)
    return texts, names if any(names) else (), headings if any(headings) else ()


def _label(value: Any, origin: str) -> str | None:
    """Of several labels for one sentence, the first counts."""
    if isinstance(value, list):
        value = value[0] if value else None
    return cell_text(value, origin) or None


def cell_text(value: Any, origin: str) -> str:
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, list | dict):
        raise MedclsError(f"{origin} has a list or an object where a text belongs. Flatten the record.")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return clean_text(str(value))
