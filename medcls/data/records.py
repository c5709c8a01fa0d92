"""From a row of a table or of JSON to a Document, and between one text and its sentences."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from medcls.data.columns import TEXT, Columns, Row, find
from medcls.data.document import Document
from medcls.errors import MedclsError

HAN = re.compile(r"[\u3000-\u9fff\uff00-\uffef]")
NO_ABSTRACT = "[No abstract available]"  # what Scopus puts in an empty cell


def row_document(row: Row, number: int, origin: str, columns: Columns) -> Document:
    """A query, or an abstract when the row lists sentences. An empty label is None."""

    def cell(column: str | None) -> str:
        return "" if column is None else _text(row.get(column), origin)

    value = row.get(columns.text)
    labels = None if columns.label is None else row.get(columns.label)
    headings: tuple[str, ...] = ()
    # Under "text", a list is more likely a whole column than one abstract's sentences.
    is_abstract = isinstance(value, list) and not find([columns.text], TEXT)
    if isinstance(value, list) and is_abstract:
        segments, names, headings = _sentences(value, labels, origin)
    else:
        text = _text(value, origin)
        segments = (text,) if text and text != NO_ABSTRACT else ()
        if isinstance(labels, list) and len(labels) > 1:
            raise MedclsError(f"{origin} has several labels. Give each text one.")
        names = (_label(labels, origin),) if columns.label else ()
    return Document(
        id=cell(columns.id) or str(number),
        segments=segments,
        labels=names,
        is_abstract=is_abstract,
        title=cell(columns.title) if columns.title != columns.text else "",
        headings=headings,
        pmid=cell(columns.pmid),
        doi=cell(columns.doi),
        columns=row,
        origin=origin,
    )


def as_abstract(document: Document) -> Document:
    """`document` with a segment a sentence."""
    if document.is_abstract:
        return document
    from medcls.data.abstracts import split_abstract

    sentences, headings = split_abstract(document.segments[0]) if document.segments else ((), ())
    return replace(document, segments=sentences, headings=headings, labels=(), is_abstract=True)


def as_query(document: Document) -> Document:
    """`document` as one text."""
    if not document.is_abstract:
        return document
    segments = (join_text(document.segments),) if document.segments else ()
    return replace(document, segments=segments, headings=(), labels=(), is_abstract=False)


def clean_text(text: str) -> str:
    """Without padding, and without half an emoji, which JSON can spell and no tokenizer accepts."""
    return text.encode(errors="replace").decode().replace("\0", "").strip()


def join_text(pieces: Iterable[str]) -> str:
    """Join lines or sentences with spaces, except between Chinese characters."""
    parts: list[str] = []
    for piece in pieces:
        if parts and not (HAN.match(parts[-1][-1:]) and HAN.match(piece)):
            parts.append(" ")
        parts.append(piece)
    return "".join(parts)


def _sentences(
    sentences: list[Any], labels: Any, origin: str
) -> tuple[tuple[str, ...], tuple[str | None, ...], tuple[str, ...]]:
    """Texts, labels and headings, from two parallel lists or from the objects that medcls writes."""
    if labels is None:
        labels = [None] * len(sentences)
    if not isinstance(labels, list) or len(labels) != len(sentences):
        raise MedclsError(f"{origin} has {len(sentences)} sentences, so it needs a list of as many labels.")
    items = [
        sentence if isinstance(sentence, dict) and "text" in sentence else {"text": sentence, "label": label}
        for sentence, label in zip(sentences, labels, strict=True)
    ]
    items = [item for item in items if _text(item["text"], origin)]
    names = tuple(_label(item.get("label"), origin) for item in items)
    headings = tuple(_text(item.get("heading"), origin) for item in items)
    texts = tuple(_text(item["text"], origin) for item in items)
    return texts, names if any(names) else (), headings if any(headings) else ()


def _label(value: Any, origin: str) -> str | None:
    if isinstance(value, list):
        value = value[0] if value else None
    return _text(value, origin) or None


def _text(value: Any, origin: str) -> str:
    if isinstance(value, list | dict):
        raise MedclsError(f"{origin} has a list or an object where a text belongs. Flatten the record.")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return clean_text(str(value))
