"""Predictions as CSV, TSV or xlsx: every input column, then what medcls adds."""

import csv
import errno
import json
import os
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from medcls.data.columns import TITLE, Row, find, plain_name
from medcls.data.records import clean_text
from medcls.errors import MedclsError

ABOUT = ("id", "text", "title", "pmid", "doi")  # left out when the input's own columns always say the same
ANSWERS = ("label", "score", "labels", "scores")
ADDED = ("sentence_number", "heading", "sentence", *ANSWERS, "note")
FORMULA = re.compile(r"(?!-\Z)\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XLSX_ROWS, XLSX_CELL = 1_048_576, 32_767

Key = str | tuple[str, str]  # one of ABOUT or ADDED, or ("field", the name of one of several texts)


def write_table(records: Iterable[tuple[Mapping[str, Any], Row]], path: Path) -> None:
    """Write each prediction's record beside its input row."""
    # The header is known only after the last row, so rows wait in a private file instead of in memory.
    with TemporaryFile(dir=path.parent) as spool:
        inputs: dict[str, None] = {}
        used: dict[Key, None] = {}
        count = 0
        for record, columns in records:
            row = {name: value for name, value in columns.items() if not _is_sentence_list(name, value)}
            about, added = _about(record), list(_answers(record))
            inputs |= dict.fromkeys(row)
            said = {clean_text(str(value)) for value in row.values()}
            used |= {key: None for key, value in about.items() if value not in said}
            used |= {key: None for cells in added for key in cells}
            pickle.dump((row, [about | cells for cells in added]), spool)
            count += 1
        if "labels" not in used:
            used |= dict.fromkeys(("label", "score"))
        fields = [key for key in used if isinstance(key, tuple)]
        keys = [key for key in (ABOUT[0], *fields, *ABOUT[1:], *ADDED) if key in used]
        spool.seek(0)

        def rows() -> Iterator[list[Any]]:
            yield [*inputs, *_free_names(keys, inputs)]
            for _ in range(count):
                row, added = pickle.load(spool)
                kept = [_flat(row.get(name)) for name in inputs]
                yield from ([*kept, *map(cells.get, keys)] for cells in added)

        (_write_xlsx if path.suffix.lower() == ".xlsx" else write_csv)(rows(), path)


def _is_sentence_list(name: str, value: Any) -> bool:
    return name == "sentences" and isinstance(value, list)  # it becomes the rows themselves


def _about(record: Mapping[str, Any]) -> dict[Key, Any]:
    """What a record says of its input. Several texts take a column each."""
    fields = record.get("fields", {})
    about: dict[Key, Any] = {("field", name): text for name, text in fields.items() if text}
    covered = {"text", "title" if find(fields, TITLE) else ""} if fields else set()
    return about | {key: record[key] for key in ABOUT if record.get(key) and key not in covered}


def _answers(record: Mapping[str, Any]) -> Iterator[dict[Key, Any]]:
    """One dict for a text, and one a sentence for an abstract."""
    if "sentences" not in record:
        cells: dict[Key, Any] = {key: record[key] for key in ADDED if key in record}
        if "labels" in record:  # a blank cell would say that the text has not been labelled
            cells["labels"] = "|".join(record["labels"]) or ("-" if record["scores"] else None)
            cells["scores"] = "|".join(str(record["scores"][label]) for label in record["labels"]) or None
        yield cells
    elif not record["sentences"]:
        yield {}
    for number, sentence in enumerate(record.get("sentences", ()), 1):
        cells = {"sentence" if key == "text" else key: value for key, value in sentence.items()}
        yield {"sentence_number": number, **cells}


def _free_names(keys: Iterable[Key], inputs: Iterable[str]) -> Iterator[str]:
    taken = set(map(plain_name, inputs))
    for key in keys:
        name, prefix = key if isinstance(key, str) else key[1], "predicted_" if key in ANSWERS else "medcls_"
        while plain_name(name) in taken:
            name = prefix + name
        taken.add(plain_name(name))
        yield name


def _flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def write_csv(rows: Iterable[list[Any]], path: Path) -> None:
    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value)
        return f"'{value}" if is_formula else value

    # Without the byte-order mark, Excel shows Chinese as mojibake.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(inert, row) for row in rows)


def _write_xlsx(rows: Iterable[list[Any]], path: Path) -> None:
    from lxml.etree import SerialisationError

    try:
        _save_workbook(rows, path)
    except SerialisationError as error:  # lxml's form of an OSError, such as IO_ENOSPC
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from None


def _save_workbook(rows: Iterable[list[Any]], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def inert(value: Any) -> Any:
        if type(value) is int and abs(value) >= 10**15:  # Excel would round a long id
            value = str(value)
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, NOT_XML.sub(" ", value))
        cell.data_type = "s"
        return cell

    try:
        for number, row in enumerate(rows, 1):
            if number > XLSX_ROWS or any(isinstance(value, str) and len(value) > XLSX_CELL for value in row):
                raise MedclsError(
                    f"Row {number} of the output does not fit xlsx, which holds {XLSX_ROWS:,} rows and "
                    f"{XLSX_CELL:,} characters a cell. Write .csv or .jsonl instead."
                )
            sheet.append([inert(value) for value in row])
    except BaseException:
        with suppress(Exception):
            book.save(path)  # only saving removes openpyxl's own scratch file
        raise
    book.save(path)
