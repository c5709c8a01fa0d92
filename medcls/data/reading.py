"""Reading any supported file, to predict on it or to learn from it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from medcls.data.document import Document
from medcls.data.fields import fit_fields
from medcls.data.formats import open_source
from medcls.data.labels import unify_labels
from medcls.data.options import DEFAULTS, ReadOptions, option
from medcls.data.records import as_abstract, as_query
from medcls.data.sources import Source
from medcls.errors import MedclsError, NoLabels

log = logging.getLogger(__name__)


def read(
    path: Path | str,
    options: ReadOptions = DEFAULTS,
    *,
    abstracts: bool = False,
    whole_references: bool = False,
) -> Iterator[Document]:
    """Stream a document a record: split into sentences if `abstracts`, otherwise as one text.

    With `whole_references`, those of a bibliographic export keep all their fields, which takes longer.
    """
    empty, names = True, options.trained("text_column")
    with open_source(
        Path(path), options, abstracts=abstracts, labels="ignored", whole=whole_references
    ) as source:
        for document in source.documents:
            empty = False
            if abstracts:
                yield as_abstract(document)
            elif options.familiar is None:
                yield as_query(document)
            else:
                yield fit_fields(as_query(document), names)
    if empty:
        log.warning("%s has no records", path)


def read_labelled(path: Path | str, options: ReadOptions = DEFAULTS) -> list[Document]:
    """Every record that has a text, in a file with labels. Those with a blank label are not `is_labelled`."""
    return read_training(path, options)[0]


def read_training(path: Path | str, options: ReadOptions = DEFAULTS) -> tuple[list[Document], dict[str, Any]]:
    """What `read_labelled` gives, and the `ReadOptions.familiar` that has other files read alike."""
    with open_source(Path(path), options, abstracts=False, labels="required") as source:
        if source.is_references:
            raise NoLabels(f"{path} is {source.format}, which has no labels. See `medcls corpus --help`.")
        records = list(source.documents)
    if not records:
        raise MedclsError(f"{path} has no records. It needs a header row, then a text and a label a row.")
    documents = usable(records)
    if not any(document.is_labelled for document in documents):
        raise _no_labels(path, source, has_text=bool(documents))
    if source.columns:
        log.info("%s: reading %s", path, source.columns)
    for fact in (*passed_over(source), *blanks_and_groups(source, records)):
        log.info("%s: %s", path, fact)
    if options.familiar is not None:
        names = options.trained("text_column")
        documents = [
            document if document.is_abstract else fit_fields(document, names) for document in documents
        ]
    return unify_labels(documents), source.familiar


def usable(records: Iterable[Document]) -> list[Document]:
    """The records of a labelled file that have something to read, if only a title."""
    return [
        record if record.segments else replace(record, segments=(record.title,), title="")
        for record in records
        if record.segments or (record.title and not record.is_abstract)
    ]


def passed_over(source: Source) -> Iterator[str]:
    if source.columns is None:
        return
    for column in source.columns.predicted:
        if column != source.columns.label:
            yield f"{column!r} holds medcls's own predictions, which are not labels unless you name them"


def blanks_and_groups(source: Source, records: Sequence[Document]) -> Iterator[str]:
    """What becomes of the blank cells of a labelled file, and of rows that share a patient."""
    documents = usable(records)
    if count := len(records) - len(documents):
        yield f"records with no text, which are left out: {count:,}"
    titled = len(documents) - sum(bool(record.segments) for record in records)
    if count := titled + sum(not all(document.fields.values()) for document in documents):
        yield f"records with an empty text, which are read by their title or other text: {count:,}"
    if count := sum(not document.is_labelled for document in documents):
        hint = " (for a text that has none of the labels, write - or [])"
        several = any(document.several_labels for document in documents)
        yield f"records with a blank label, which count as unlabelled text: {count:,}{hint * several}"
    if count := sum(document.labels.count(None) for document in documents):
        yield f"sentences with a blank label, which are context only: {count:,}"
    groups = [document.group for document in documents if document.group]
    if source.columns and (count := len(set(groups))) < len(groups):
        yield (
            f"{len(groups):,} records fall into {count:,} groups by {source.columns.group!r}, and each group "
            "stays on one side of every split (data.group_column)"
        )


def _no_labels(path: Path | str, source: Source, *, has_text: bool) -> MedclsError:
    columns = source.columns
    if columns is None:
        return MedclsError(f"{path} has no record with both a text and a label. Add some.")
    part, column = ("label", columns.label or columns.sentence_label) if has_text else ("text", columns.text)
    message = (
        f"{path}: no record has both a text and a label, as {column!r} is empty. "
        f"Fill it in, or name another column with {option(f'{part}_column')}."
    )
    if has_text and columns.predicted:
        own = columns.predicted[-1]
        message += f" To use medcls's own predictions, once you have checked them: data.label_column={own}."
    return NoLabels(message) if has_text else MedclsError(message)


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
