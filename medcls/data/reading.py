"""Reading any supported file, to predict on it or to learn from it."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from medcls.data.columns import UNNAMED
from medcls.data.document import Document
from medcls.data.formats import open_source
from medcls.data.labels import unify_labels
from medcls.data.options import DEFAULTS, ReadOptions
from medcls.data.records import as_abstract, as_query
from medcls.errors import MedclsError

log = logging.getLogger(__name__)


def read(path: Path | str, options: ReadOptions = DEFAULTS, *, abstracts: bool = False) -> Iterator[Document]:
    """Stream a document a record: split into sentences if `abstracts`, otherwise as one text."""
    empty = True
    with open_source(Path(path), options, abstracts=abstracts, labels="ignored") as source:
        for document in source.documents:
            empty = False
            yield as_abstract(document) if abstracts else as_query(document)
    if empty:
        log.warning("%s has no records", path)


def read_labelled(path: Path | str, options: ReadOptions = DEFAULTS) -> list[Document]:
    """Every record of a file in which each text, or each sentence, has a label."""
    documents = []
    with open_source(Path(path), options, abstracts=False, labels="required") as source:
        if source.is_references:
            raise MedclsError(f"{path} is {source.format}, which has no labels. See `medcls corpus --help`.")
        for document in source.documents:
            if not document.segments:
                raise MedclsError(f"{document.origin}: the text is empty. Fill it in or remove the record.")
            if not document.labels or None in document.labels:
                raise MedclsError(f"{document.origin}: a label is empty. Fill it in or remove the record.")
            documents.append(replace(document, columns={}) if document.columns else document)
    if not documents:
        raise MedclsError(f"{path} has no records. It needs a header row, then a text and a label a row.")
    return unify_labels(documents)


def named_columns(path: Path | str, options: ReadOptions = DEFAULTS) -> dict[str, str]:
    """The header names of a labelled file's text and label columns, for `ReadOptions.familiar`."""
    with open_source(Path(path), options, abstracts=False, labels="required") as source:
        columns = source.columns
    chosen = {"text_column": columns.text, "label_column": columns.label} if columns else {}
    return {part: name for part, name in chosen.items() if name and not UNNAMED.fullmatch(name)}


def with_titles(documents: Iterable[Document], path: Path | str) -> list[Document]:
    """Give documents that lack a title the one that a table lists under their PMID or id."""
    with open_source(
        Path(path), ReadOptions(text_column="title"), abstracts=False, labels="ignored"
    ) as source:
        if source.columns is None or source.columns.id is None:
            raise MedclsError(
                f"{path}: a table of titles needs a `pmid` or `id` column, and a `title` column."
            )
        titles = {
            key: row.segments[0]
            for row in source.documents
            if row.segments
            for key in (row.id, row.pmid)
            if key
        }
    return [
        replace(document, title=title)
        if not document.title and (title := titles.get(document.pmid) or titles.get(document.id))
        else document
        for document in documents
    ]
