"""Documents from what a program holds: lists, arrays, pandas Series, generators."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from medcls.data.abstracts import split_abstract
from medcls.data.document import Document
from medcls.data.records import clean_text
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError


def to_documents(texts: Iterable[Any], abstracts: bool) -> Iterator[Document]:
    """With `abstracts`, a string is split into sentences, and a list is taken as its sentences."""
    for index, text in enumerate(_column(texts, "texts")):
        origin = f"texts[{index}]"
        headings: tuple[str, ...] = ()
        if _is_missing(text):
            segments: tuple[str, ...] = ()
        elif abstracts and _is_list(text):
            segments = tuple(_string(item, f"{origin}[{number}]") for number, item in enumerate(text))
        else:
            text = _string(text, origin)
            segments, headings = split_abstract(text) if abstracts else ((text,), ())
        yield Document(str(index + 1), segments, is_abstract=abstracts, headings=headings, origin=origin)


def _string(value: Any, origin: str) -> str:
    if not isinstance(value, str):
        raise MedclsError(f"{origin} is a {type(value).__name__}, not a string.")
    if len(value) > MAX_RECORD:
        raise too_long(origin)
    return clean_text(value)


def labelled_documents(texts: Iterable[Any], labels: Iterable[Any]) -> tuple[list[Document], dict[str, Any]]:
    """The documents, and the caller's own value for each label's name."""
    texts, labels = list(_column(texts, "texts")), list(_column(labels, "labels"))
    if len(texts) != len(labels) or not texts:
        raise MedclsError(
            f"There are {len(texts)} texts and {len(labels)} labels; each text needs one label."
        )
    abstracts, documents = _is_list(labels[0]), []
    values: dict[str, Any] = {}
    for document, label in zip(to_documents(texts, abstracts), labels, strict=True):
        given = list(label) if _is_list(label) else [label]
        if not document.segments or any(map(_is_missing, given)):
            raise MedclsError(f"{document.origin} or its label is empty. Fill it in, or leave the row out.")
        if len(given) != len(document.segments):
            raise MedclsError(
                f"{document.origin} has {len(document.segments)} sentences and {len(given)} labels. "
                "Give a text one label, or an abstract as a list of sentences with a label for each."
            )
        names = tuple(map(label_name, given))
        values |= {name: _plain(value) for name, value in zip(names, given, strict=True)}
        documents.append(replace(document, labels=names))
    return documents, values


def label_name(label: Any) -> str:
    value = _plain(label)  # 1.0 is the class 1: pandas makes floats of a column that had a gap
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value)


def _column(values: Any, name: str) -> Iterable[Any]:
    if isinstance(values, str | bytes):
        raise MedclsError(f"{name} is one string. Put it in a list: [...].")
    shape = getattr(values, "shape", None)
    if shape and shape[1:] == (1,):
        return np.asarray(values).ravel()
    # Iterating a DataFrame or a dict would give its keys, and a set has no order to match the results to.
    is_table = isinstance(values, Mapping) or (shape and len(shape) > 1 and hasattr(values, "columns"))
    if is_table or shape == () or isinstance(values, set | frozenset) or not isinstance(values, Iterable):
        raise MedclsError(f"{name} is a {type(values).__name__}. Give a list, or one column: table['name'].")
    return values


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not clean_text(value)
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own
