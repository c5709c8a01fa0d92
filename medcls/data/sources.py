"""An open file, and how rows become its documents."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

from medcls.data.choosing import choose_columns
from medcls.data.columns import UNNAMED, Columns, Labels, Row
from medcls.data.document import Document
from medcls.data.label_cells import LabelCells
from medcls.data.options import NONE, ReadOptions
from medcls.data.own_output import FIRST_ROW
from medcls.data.records import RowReader, is_abstract_row
from medcls.data.sheet_rows import show_numbers_alike
from medcls.data.tables import SAMPLE_ROWS


@dataclass(frozen=True)
class Source:
    """An open file. Its documents are as the format gives them: neither split, joined nor checked."""

    format: str
    documents: Iterator[Document]
    columns: Columns | None = None
    is_references: bool = False  # an export of references, which has no labels
    familiar: dict[str, Any] = field(default_factory=dict)  # for reading other files as this one was read


def table_source(
    format_: str,
    rows: Iterator[tuple[str, Row]],
    name: str,
    options: ReadOptions,
    abstracts: bool,
    labels: Labels,
    whole: bool = False,
) -> Source:
    # Labels are chosen from every row: the top of a file sorted by label shows only one.
    head = list(islice(rows, SAMPLE_ROWS if labels == "ignored" else None))
    if not head:
        return Source(format_, iter(()))
    if labels == "required" and FIRST_ROW in head[0][1]:  # or the folds would change with a review's order
        head.sort(key=lambda record: int(n) if (n := str(record[1].get(FIRST_ROW))).isdecimal() else math.inf)
    if not abstracts and (saved := _saved_fields(head[0][1], options)):
        head, rows = list(map(_with_fields, head)), map(_with_fields, rows)
        if options.familiar is None and not options.text_column:
            options = replace(options, text_column=saved)
    columns = choose_columns([row for _, row in head], name, options, abstracts=abstracts, labels=labels)
    cells = None
    if label := columns.label:
        show_numbers_alike((row for _, row in head), label)
        given = ((origin, row.get(label)) for origin, row in head if not is_abstract_row(row, columns))
        cells = LabelCells(given, name, options)
    reader = RowReader(columns, cells, abstracts=abstracts, keeps_rows=whole or labels != "required")
    documents = (
        reader.document(row, number, origin) for number, (origin, row) in enumerate(chain(head, rows), 1)
    )
    return Source(format_, documents, columns, familiar=_familiar(columns, cells))


def _saved_fields(row: Row, options: ReadOptions) -> Sequence[str]:
    """The names of the texts in a record that medcls wrote, unless the model reads them as one."""
    is_wanted = options.familiar is None or len(options.trained("text_column")) > 1
    fields = row.get("fields")
    return list(fields) if is_wanted and "text" in row and isinstance(fields, dict) else ()


def _with_fields(record: tuple[str, Row]) -> tuple[str, Row]:
    origin, row = record
    if not isinstance(fields := row.get("fields"), dict):
        return record
    return origin, {key: value for key, value in row.items() if key not in ("text", "fields")} | fields


def _familiar(columns: Columns, cells: LabelCells | None) -> dict[str, Any]:
    chosen = {"text_column": columns.text, "label_column": columns.label, "group_column": columns.group}
    familiar: dict[str, Any] = {
        part: name for part, name in chosen.items() if name and not UNNAMED.fullmatch(name)
    }
    if len(columns.texts) > 1:
        familiar["text_column"] = list(columns.texts)
    return familiar | {"label_separator": cells.separator if cells else NONE}
