"""A table of figures, and Markdown."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Table:
    name: str  # of its CSV file
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    key_columns: int  # how many columns at the left say what a row is; the rest are figures
    note: str = ""

    def for_reading(self) -> "Table":
        """Every cell as text, without the columns of figures that hold nothing."""
        kept = [
            i
            for i in range(len(self.header))
            if i < self.key_columns or any(r[i] is not None for r in self.rows)
        ]
        rows = [[_shown(row[i]) for i in kept] for row in self.rows] if len(kept) > self.key_columns else []
        return replace(self, header=[self.header[i] for i in kept], rows=rows)


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escaped, cells))} |\n"

    table = table.for_reading()
    rule = line("---" if column < table.key_columns else "---:" for column in range(len(table.header)))
    note = f"\n{escaped(table.note)}\n" if table.note else ""
    return line(table.header) + rule + "".join(map(line, table.rows)) + note


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "–" if value is None else str(value)


def escaped(text: str) -> str:
    """On one line, and never a link, an image or a tag. An underscore inside a word is no markup."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
