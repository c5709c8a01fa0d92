"""An open file, and how rows become its documents."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from medcls.data.columns import Columns, Labels, Row, choose_columns
from medcls.data.document import Document
from medcls.data.options import ReadOptions
from medcls.data.records import row_document
from medcls.data.tables import SAMPLE_ROWS


@dataclass(frozen=True)
class Source:
    """An open file. Its documents are as the format gives them: neither split, joined nor checked."""

    format: str
    documents: Iterator[Document]
    columns: Columns | None = None
    is_references: bool = False  # an export of references, which has no labels


def table_source(
    format_: str,
    rows: Iterator[tuple[str, Row]],
    name: str,
    options: ReadOptions,
    abstracts: bool,
    labels: Labels,
) -> Source:
    # Labels are chosen from every row: the top of a file sorted by label shows only one.
    head = list(islice(rows, SAMPLE_ROWS if labels == "ignored" else None))
    if not head:
        return Source(format_, iter(()))
    sample = [row for _, row in head]
    columns = choose_columns(sample, name, options, abstracts=abstracts, labels=labels)
    numbered = enumerate(chain(head, rows), 1)
    documents = (row_document(row, number, origin, columns) for number, (origin, row) in numbered)
    return Source(format_, documents, columns)
