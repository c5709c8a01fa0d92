"""A study's report: one page, and its tables again as Markdown and CSV."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medcls.data.spreadsheets import write_csv
from medcls.files import atomic, remove
from medcls.report.page import write_page

if TYPE_CHECKING:
    from medcls.report.study_plots import Plot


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


@dataclass(frozen=True)
class Distribution:
    title: str
    counts: Mapping[str, int]


def write_study_report(
    folder: Path,
    *,
    title: str,
    facts: Mapping[str, str],
    notes: Sequence[str],
    tables: Sequence[Table],
    runs: Table,
    csv_only: Sequence[Table],
    sizes: Sequence["Plot"],
    losses: Sequence["Plot"],
    distributions: Sequence[Distribution],
) -> None:
    """Write report.html, report.md and tables/*.csv. A table with no figures is left out."""
    facts = {name: fact for name, fact in facts.items() if fact}
    counts = [[part.title, *item] for part in distributions for item in part.counts.items()]
    labels = Table("labels", "Labels", ["Data", "Label", "Count"], counts, 2)
    for table in (*tables, runs, labels, *csv_only):
        path = folder / "tables" / f"{table.name}.csv"
        if table.for_reading().rows:
            with atomic(path) as scratch:
                write_csv(map(list, [table.header, *table.rows]), scratch)
        else:
            remove(path)  # an earlier command's, over other runs

    tables = [table for table in map(Table.for_reading, tables) if table.rows]
    points = [*(f"{name}: {fact}" for name, fact in facts.items()), *notes]
    parts = [f"# {_escaped(title)}\n", "".join(f"- {_escaped(point)}\n" for point in points)]
    parts += [f"## {_escaped(table.title)}\n\n{markdown(table)}" for table in (*tables, labels, runs)]
    with atomic(folder / "report.md") as scratch:
        scratch.write_text("\n".join(parts), encoding="utf-8")
    write_page(
        "study_report.html",
        folder / "report.html",
        title=title,
        facts=facts,
        notes=notes,
        tables=tables,
        runs=runs.for_reading(),
        sizes=sizes,
        losses=losses,
        distributions=distributions,
    )


def markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(_escaped, cells))} |\n"

    table = table.for_reading()
    rule = line("---" if column < table.key_columns else "---:" for column in range(len(table.header)))
    note = f"\n{_escaped(table.note)}\n" if table.note else ""
    return line(table.header) + rule + "".join(map(line, table.rows)) + note


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    return "–" if value is None else str(value)


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, and is left readable."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
