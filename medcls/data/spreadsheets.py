"""Predictions as CSV, TSV or xlsx: every input column, then what medcls adds."""

import csv
import json
import logging
import pickle
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from medcls.data.columns import ABSTRACT, TITLE, Row, find, plain_name
from medcls.data.own_output import PROBABILITY
from medcls.data.records import clean_text, whole_abstract
from medcls.data.sheet_rows import ColumnLook, look_of

log = logging.getLogger(__name__)

ABOUT = ("id", "text", "title", "pmid", "doi")  # left out when the input's own columns always say the same
ANSWERS = ("label", "score", "labels", "scores")
ADDED = ("sentence_number", "heading", "sentence", *ANSWERS)
REMARKS = ("rank", "note", "explanation")  # they follow the probabilities
FORMULA = re.compile(r"(?!-\Z)\s*[=+\-@]")
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")

# One of ABOUT, ADDED or REMARKS; PROBABILITY and a label; or ("field", the name of one of several texts).
Key = str | tuple[str, str]


def write_table(records: Iterable[tuple[Mapping[str, Any], Row]], path: Path) -> None:
    """Write each prediction's record beside its input row."""
    is_xlsx = path.suffix.lower() == ".xlsx"
    with TemporaryFile(dir=path.parent) as spool:
        table = _Table(spool)
        for record, row in records:
            table.add(record, row, as_saved=is_xlsx)
        if is_xlsx:
            from medcls.data.xlsx_output import write_xlsx  # openpyxl is slow to import

            looks = {index: look for index, look in enumerate(table.inputs.values()) if look}
            write_xlsx(table.rows(list(table.inputs)), looks, path)
            return
        hidden = [name for name, look in table.inputs.items() if look and look.hidden]
        if hidden:
            log.warning(
                "Leaving out the hidden columns %s. Write .xlsx to keep them.", ", ".join(map(repr, hidden))
            )
        write_csv(
            (cells for cells, _ in table.rows([name for name in table.inputs if name not in hidden])), path
        )


class _Table:
    """The header is known only after the last row, so rows wait in a private file instead of in memory."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.inputs: dict[str, ColumnLook | None] = {}
        self._spool, self._count = spool, 0
        self._used: dict[Key, None] = {}

    def add(self, record: Mapping[str, Any], columns: Row, *, as_saved: bool) -> None:
        row = {name: value for name, value in columns.items() if not _is_sentence_list(name, value)}
        look = look_of(columns)
        for name in row:
            known, new = self.inputs.get(name), look.columns.get(name)
            self.inputs[name] = new if new and new.hidden else known or new  # hidden in any input
        about, answers = _about(record), list(answer_cells(record))
        self._used |= dict.fromkeys(self._unsaid(about, row))
        self._used |= {key: None for cells in answers for key in cells}
        kept = {**row, **look.cells} if as_saved else row
        pickle.dump((kept, look.hidden, [about | cells for cells in answers]), self._spool)
        self._count += 1

    def _unsaid(self, about: Mapping[Key, Any], row: Row) -> Iterator[Key]:
        """The keys that need a column from now on, as the row does not have their values."""
        said = {clean_text(str(value)) for value in row.values()}
        for key, value in about.items():
            if key not in self._used and value not in said:
                abstract = find(row, ABSTRACT)
                if not (abstract and value == whole_abstract(clean_text(str(row[abstract])))):
                    yield key

    def rows(self, inputs: list[str]) -> Iterator[tuple[list[Any], bool]]:
        """The cells of each row, and whether it is hidden."""
        used = [*self._used, *(() if "labels" in self._used else ("label", "score"))]
        fields = [key for key in used if isinstance(key, tuple)]
        probabilities = [key for key in used if isinstance(key, str) and key.startswith(PROBABILITY)]
        order: list[Key] = [ABOUT[0], *fields, *ABOUT[1:], *ADDED, *probabilities, *REMARKS]
        keys = [key for key in order if key in used]
        yield [*inputs, *_free_names(keys, self.inputs)], False
        self._spool.seek(0)
        for _ in range(self._count):
            row, hidden, added = pickle.load(self._spool)
            kept = [flat(row.get(name)) for name in inputs]
            yield from (([*kept, *map(cells.get, keys)], hidden) for cells in added)


def _is_sentence_list(name: str, value: Any) -> bool:
    return name == "sentences" and isinstance(value, list)  # it becomes the rows themselves


def _about(record: Mapping[str, Any]) -> dict[Key, Any]:
    """What a record says of its input. Several texts take a column each."""
    fields = record.get("fields", {})
    about: dict[Key, Any] = {("field", name): text for name, text in fields.items() if text}
    covered = {"text", "title" if find(fields, TITLE) else ""} if fields else set()
    return about | {key: record[key] for key in ABOUT if record.get(key) and key not in covered}


def answer_cells(record: Mapping[str, Any]) -> Iterator[dict[Key, Any]]:
    """One dict for a text, and one a sentence for an abstract."""
    if "sentences" not in record:
        cells = _cells(record)
        if "labels" in record:  # a blank cell would say that the text has not been labelled
            cells["labels"] = "|".join(record["labels"]) or ("-" if record["scores"] else None)
            cells["scores"] = "|".join(str(record["scores"][label]) for label in record["labels"]) or None
        yield cells
    elif not record["sentences"]:
        yield {}
    for number, sentence in enumerate(record.get("sentences", ()), 1):
        yield {"sentence_number": number, "sentence": sentence["text"], **_cells(sentence), **_cells(record)}


def _cells(part: Mapping[str, Any]) -> dict[Key, Any]:
    cells: dict[Key, Any] = {key: part[key] for key in ADDED if key in part}
    cells |= {PROBABILITY + label: value for label, value in part.get("probabilities", {}).items()}
    cells |= {key: part[key] for key in REMARKS if key in part}
    if "explanation" in part:
        cells["explanation"] = _in_words(part["explanation"], name_labels="labels" in part)
    return cells


def _in_words(reasons: Iterable[Mapping[str, Any]] | None, *, name_labels: bool) -> str | None:
    """Such as `chest +1.20, rash -0.35`."""
    if reasons is None:
        return "(too long to explain)"
    lists = (
        f"{label}: " * name_labels + ", ".join("{word} {weight:+.2f}".format_map(reason) for reason in own)
        for label, own in groupby(reasons, itemgetter("label"))
    )
    return " | ".join(lists) or None


def _free_names(keys: Iterable[Key], inputs: Iterable[str]) -> Iterator[str]:
    taken = set(map(plain_name, inputs))
    for key in keys:
        name, prefix = key if isinstance(key, str) else key[1], "predicted_" if key in ANSWERS else "medcls_"
        while plain_name(name) in taken:
            name = prefix + name
        taken.add(plain_name(name))
        yield name


def flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def write_rows(rows: Iterable[list[Any]], path: Path) -> None:
    """A plain table, in the format of `path`'s suffix."""
    if path.suffix.lower() == ".xlsx":
        from medcls.data.xlsx_output import write_xlsx

        write_xlsx(((row, False) for row in rows), {}, path)
    else:
        write_csv(rows, path)


def write_csv(rows: Iterable[list[Any]], path: Path) -> None:
    def inert(value: Any) -> Any:
        is_formula = isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value)
        return f"'{value}" if is_formula else value

    # Without the byte-order mark, Excel shows Chinese as mojibake.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        writer.writerows(map(inert, row) for row in rows)
