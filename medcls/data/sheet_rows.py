"""What a workbook says of a row besides its values, kept so that an output workbook can say it again.

That is number formats, widths and what is hidden. Formulas, colours, links and other sheets are not kept.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

XLSX_ROWS = 1_048_576


class SavedCell(NamedTuple):
    value: Any  # 7, where the row has the "007" that the sheet shows
    number_format: str = "General"
    is_error: bool = False
    lines: int = 1  # that its text is to be wrapped into

    @property
    def is_plain(self) -> bool:
        """Whether it is text and no more."""
        return isinstance(self.value, str) and self.number_format == "General" and not self.is_error


class ColumnLook(NamedTuple):
    width: float | None
    hidden: bool


@dataclass(frozen=True)
class Look:
    """Cells and columns go by their position from 0 in `SheetCells`, and by their name in `SheetRow`."""

    cells: Mapping[Any, SavedCell] = field(default_factory=dict)  # all but plain text
    columns: Mapping[Any, ColumnLook] = field(default_factory=dict)
    hidden: bool = False


class SheetCells(list[Any]):
    look = Look()

    def named(self, names: Sequence[str], values: Mapping[str, Any]) -> "SheetRow":
        def by_name(part: Mapping[int, Any]) -> dict[str, Any]:
            return {name: part[index] for index, name in enumerate(names) if index in part}

        return SheetRow(values, Look(by_name(self.look.cells), by_name(self.look.columns), self.look.hidden))


class SheetRow(dict[str, Any]):
    def __init__(self, values: Mapping[str, Any], look: Look) -> None:
        super().__init__(values)
        self.look = look


PLAIN = Look()


def look_of(row: Mapping[str, Any]) -> Look:
    return row.look if isinstance(row, SheetRow) else PLAIN


def hidden_columns(row: Mapping[str, Any]) -> list[str]:
    return [name for name, look in look_of(row).columns.items() if look.hidden]


def show_numbers_alike(rows: Iterable[Mapping[str, Any]], column: str) -> None:
    """Make each number of a column read as it most often does, however its own cell is formatted."""
    numbered = []
    for row in rows:
        if isinstance(row, SheetRow):
            saved = row.look.cells.get(column)
            if type(number := saved.value if saved else row[column]) in (int, float):
                numbered.append((row, number))
    shown: dict[float, str] = {}
    for (number, text), _ in Counter((number, str(row[column])) for row, number in numbered).most_common():
        shown.setdefault(number, text)
    for row, number in numbered:
        if str(row[column]) != shown[number]:
            row[column] = shown[number]
