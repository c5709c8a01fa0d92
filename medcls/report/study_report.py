"""A study's report: one page, and its tables again as Markdown and CSV."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from medcls.data.spreadsheets import write_csv
from medcls.files import atomic, remove, write_text
from medcls.report.page import write_page
from medcls.report.table import Table, escaped, markdown

if TYPE_CHECKING:
    from medcls.report.study_plots import Plot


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
    parts = [f"# {escaped(title)}\n", "".join(f"- {escaped(point)}\n" for point in points)]
    parts += [f"## {escaped(table.title)}\n\n{markdown(table)}" for table in (*tables, labels, runs)]
    write_text(folder / "report.md", "\n".join(parts))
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
