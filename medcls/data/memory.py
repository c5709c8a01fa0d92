"""Documents from what a program holds: lists, arrays, pandas columns and tables, generators."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from medcls.data.abstracts import split_abstract
from medcls.data.columns import ABSTRACT, find
from medcls.data.document import Document, join_fields
from medcls.data.fields import fit_fields
from medcls.data.label_cells import LabelCells
from medcls.data.options import DEFAULTS, LISTS, NONE, ReadOptions
from medcls.data.records import clean_text, whole_abstract
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

FLAGS = dict.fromkeys(("1", "yes", "y", "true", "是"), 1) | dict.fromkeys(("0", "no", "n", "false", "否"), 0)


class Labelled(NamedTuple):
    documents: list[Document]  # one for each text given, labelled or not
    values: dict[str, Any]  # the caller's own value for each label's name
    indicator: list[Any] | None  # the labels of its columns, if they came as a matrix of 0 and 1
    separator: str | list[str]  # as `ReadOptions.familiar` has it


def to_documents(
    texts: Iterable[Any],
    abstracts: bool,
    columns: Sequence[str] | None = (),
    titles: Sequence[str | None] = (),
) -> Iterator[Document]:
    """With `abstracts`, a string is split into sentences, and a list is taken as its sentences.

    Otherwise a mapping, a list or a table's row holds several texts. They are fitted to a model's `columns`,
    or with None are kept as they come.
    """
    for index, text in enumerate(_rows(texts, "texts")):
        origin, title = f"texts[{index}]", clean_text(titles[index] or "") if titles else ""
        headings: tuple[str, ...] = ()
        fields = {}
        if is_missing(text):
            segments: tuple[str, ...] = ()
        elif abstracts and _is_list(text):
            segments = tuple(_string(item, f"{origin}[{number}]") for number, item in enumerate(text))
        elif abstracts and isinstance(text, Mapping):
            raise MedclsError(
                f"{origin} has several columns. Give the abstracts as one column: table['name']."
            )
        elif isinstance(text, Mapping) or _is_list(text):
            segments = join_fields(fields := _fields(text, origin))
            if columns is not None and not columns and not (isinstance(text, Mapping) and len(text) == 1):
                raise MedclsError(
                    f"{origin} is a {type(text).__name__}, not a string. This model reads one column."
                )
        else:
            text = _string(text, origin)
            segments, headings = split_abstract(text) if abstracts else ((text,), ())
        fields = fields if len(fields) > 1 else {}
        document = Document(
            str(index + 1), segments, (), abstracts, title, headings, origin=origin, fields=fields
        )
        yield fit_fields(document, columns, by_position=_is_list(text)) if columns else document


def labelled_documents(
    texts: Iterable[Any],
    labels: Iterable[Any],
    abstracts: bool | None = None,
    columns: Sequence[str] | None = None,
    names: Sequence[Any] = (),
    options: ReadOptions = DEFAULTS,
) -> Labelled:
    """A list of labels is one a sentence where the text is a list too, and otherwise all the text's.

    `names` are for the columns of a matrix that has none. `options` say how to split joined labels.
    """
    names = list(getattr(labels, "columns", names))
    texts_in_table = getattr(texts, "ndim", 1) > 1
    labels_in_table = getattr(labels, "ndim", 1) > 1 and not abstracts
    texts, labels = list(_rows(texts, "texts")), list(_rows(labels, "labels"))
    if len(texts) != len(labels) or not texts:
        raise MedclsError(
            f"There are {len(texts)} texts and {len(labels)} labels; each text needs one label."
        )
    labels = [list(row.values()) if names and isinstance(row, Mapping) else row for row in labels]
    labels = [_label_row(row, labels_in_table) if _is_list(row) else row for row in labels]
    separator: str | list[str] = NONE
    if not (abstracts or any(map(_is_collection, labels))):
        labels, separator = _split_cells(labels, options)
    listed = [at for at, label in enumerate(labels) if _is_collection(label)]
    is_matrix = bool(listed) and _is_indicator([labels[at] for at in listed])
    if abstracts is None:
        abstracts = bool(listed) and _is_list(texts[listed[0]]) and not texts_in_table
        if abstracts and is_matrix:
            raise MedclsError(
                "These could be abstracts with the labels 0 and 1, or text columns with a matrix of labels. "
                "For abstracts, give the labels names. For columns, give a DataFrame or a list of dicts."
            )
    several = bool(listed) and not abstracts
    if several and separator == NONE:
        separator = LISTS
    indicator = None
    if is_matrix and not abstracts:
        if partly := [at for at in listed if any(map(is_missing, labels[at]))]:
            raise MedclsError(
                f"labels[{partly[0]}] is partly blank. Fill it with 0 and 1, or leave it all blank."
            )
        indicator = names or list(range(len(labels[listed[0]])))
        labels = [list(compress(indicator, row)) if _is_list(row) else row for row in labels]

    documents = list(to_documents(texts, abstracts, columns))
    values: dict[str, Any] = {}
    if columns is None:  # every text is to have the columns of the first
        columns = next((list(document.fields) for document in documents if document.fields), [])
        documents = [fit_fields(document, columns) for document in documents]
    for index, (document, label) in enumerate(zip(documents, labels, strict=True)):
        if is_missing(label) or not document.segments:
            continue
        given = list(label) if _is_collection(label) else [label]
        if abstracts and len(given) != len(document.segments):
            raise MedclsError(
                f"{document.origin} has {len(document.segments)} sentences and {len(given)} labels. "
                "Give an abstract as a list of sentences with a label for each."
            )
        own = tuple(None if is_missing(value) else label_name(value) for value in given)
        values |= {name: _plain(value) for name, value in zip(own, given, strict=True) if name}
        own = tuple(sorted(set(filter(None, own)))) if several else own
        documents[index] = replace(document, labels=own, several_labels=several)
    if empty := sum(not document.segments for document in documents):
        log.warning("%d of the texts are empty, and are left out.", empty)
    return Labelled(documents, values, indicator, separator)


def label_name(label: Any) -> str:
    value = _plain(label)  # 1.0 is the class 1: pandas makes floats of a column that had a gap
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _label_row(row: Any, in_table: bool) -> Any:
    """None if every cell is blank. In a table, `yes` and `no` are 1 and 0."""
    if len(row) and all(map(is_missing, row)):
        return None
    return [FLAGS.get(str(cell).strip().casefold(), cell) for cell in row] if in_table else row


def _split_cells(labels: list[Any], options: ReadOptions) -> tuple[list[Any], str | list[str]]:
    """`heart;lung` is two labels, by the same evidence as in a file."""
    texts = ["" if is_missing(label) else label_name(label) for label in labels]
    cells = LabelCells(((f"labels[{at}]", text) for at, text in enumerate(texts)), "labels", options)
    if not cells.several:
        return labels, NONE
    return [
        list(own) if is_labelled else None for own, is_labelled in (cells(text, "") for text in texts)
    ], cells.separator


def _is_indicator(rows: Sequence[Any]) -> bool:
    """scikit-learn's form for several labels. As lists of the labels 0 and 1, every row would be [0, 1]."""
    if not all(_is_list(row) and len(row) == len(rows[0]) > 1 for row in rows):
        return False
    cells = (_plain(cell) for row in rows for cell in row if not is_missing(cell))
    return all(isinstance(value, int | float) and value in (0, 1) for value in cells)


def _fields(text: Any, origin: str) -> dict[str, str]:
    named = (
        text.items()
        if isinstance(text, Mapping)
        else ((f"text{at}", item) for at, item in enumerate(text, 1))
    )
    fields = {
        str(name): "" if is_missing(item) else _string(item, f"{origin}[{name!r}]") for name, item in named
    }
    # As in a file, or a record would be answered differently here.
    return {name: whole_abstract(own) if find([name], ABSTRACT) else own for name, own in fields.items()}


def _string(value: Any, origin: str) -> str:
    if not isinstance(value, str):
        raise MedclsError(f"{origin} is a {type(value).__name__}, not a string.")
    if len(value) > MAX_RECORD:
        raise too_long(origin)
    return clean_text(value)


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value)


def _rows(values: Any, name: str) -> Iterable[Any]:
    if isinstance(values, str | bytes):
        raise MedclsError(f"{name} is one string. Put it in a list: [...].")
    shape = getattr(values, "shape", None)
    if shape and shape[1:] == (1,):
        return np.asarray(values).ravel()
    if shape and len(shape) > 1 and hasattr(values, "columns"):  # iterating a DataFrame would give its names
        return (dict(zip(values.columns, row, strict=True)) for row in np.asarray(values, object))
    if hasattr(values, "toarray"):  # a sparse matrix of labels
        return values.toarray()
    # A dict would give its keys, and a set has no order to match the results to.
    if shape == () or isinstance(values, Mapping | set | frozenset) or not isinstance(values, Iterable):
        raise MedclsError(f"{name} is a {type(values).__name__}. Give a list, or one column: table['name'].")
    return values


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _is_collection(value: Any) -> bool:
    return _is_list(value) or isinstance(value, set | frozenset)


def is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not clean_text(value)
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas' own
