"""Documents from what a program holds: lists, arrays, pandas Series, generators."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from medcls.data.abstracts import split_abstract
from medcls.data.document import Document
from medcls.errors import MedclsError


def to_documents(texts: Iterable[Any], abstracts: bool) -> Iterator[Document]:
    """With `abstracts`, a string is split into sentences, and a list is taken as its sentences."""
    for index, text in enumerate(_column(texts, "texts")):
        origin = f"texts[{index}]"
        headings: tuple[str, ...] = ()
        if _is_missing(text):
            segments: tuple[str, ...] = ()
        elif isinstance(text, str):
            text = text.encode(errors="replace").decode()  # half a surrogate pair would stop the tokenizer
            segments, headings = split_abstract(text) if abstracts else ((text.strip(),), ())
        elif abstracts and _is_list(text) and all(isinstance(sentence, str) for sentence in text):
            segments = tuple(sentence.strip() for sentence in text)
        else:
            raise MedclsError(f"{origin} is a {type(text).__name__}, not a string.")
        yield Document(str(index + 1), segments, is_abstract=abstracts, headings=headings, origin=origin)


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
    # Iterating a DataFrame or a dict would give its keys.
    if isinstance(values, Mapping) or hasattr(values, "columns") or not isinstance(values, Iterable):
        raise MedclsError(f"{name} is a {type(values).__name__}. Give a list, or one column: table['name'].")
    return values.ravel() if isinstance(values, np.ndarray) and values.shape[1:] == (1,) else values


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and np.isnan(value))
