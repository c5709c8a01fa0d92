"""Predictions as RIS, for a reference manager: each record's own fields, then medcls's answer as a note."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from medcls.data.document import Document
from medcls.data.references import ris_entry
from medcls.data.sheet_rows import hidden_columns
from medcls.data.spreadsheets import Key, answer_cells

log = logging.getLogger(__name__)

# A line of a value that a reader could take for a new field, or for the record's end.
LIKE_A_TAG = re.compile(r"\s*([A-Z][A-Z0-9]{1,4}\s+[-–]|ER\s*$)")


def write_ris(records: Iterable[tuple[Mapping[str, Any], Document]], path: Path) -> None:
    """Write each prediction's record into the entry of its document."""
    hidden: dict[str, None] = {}
    with path.open("w", encoding="utf-8", errors="replace", newline="\r\n") as file:
        for record, document in records:
            entry = [*ris_entry(document), ("N1", _note(record)), ("ER", "")]
            file.write("".join(f"{tag}  - {_safe(value)}\n" for tag, value in entry) + "\n")
            hidden |= dict.fromkeys(hidden_columns(document.columns))
    if hidden:
        log.warning("Leaving out the hidden columns %s.", ", ".join(map(repr, hidden)))


def _note(record: Mapping[str, Any]) -> str:
    """The cells that a table would have, on one line."""

    def listed(cells: Mapping[Key, Any], *left_out: str) -> str:
        kept = {name: value for name, value in cells.items() if value is not None and name not in left_out}
        return "; ".join(f"{name} = {value}" for name, value in kept.items())

    rows = list(answer_cells(record))
    if record.get("sentences"):
        parts = [f"rank = {record['rank']}"] if "rank" in record else []
        for cells in rows:
            parts.append(f"[{listed(cells, 'sentence_number', 'sentence', 'rank')}] {cells['sentence']}")
    else:
        parts = [listed(rows[0]) or "no text to label"]
    return " ".join(["medcls:", *" ".join(parts).split()])


def _safe(value: str) -> str:
    first, *others = [line for line in value.splitlines() if line.strip()] or [""]
    return first + "".join((" " if LIKE_A_TAG.match(line) else "\n") + line for line in others)
