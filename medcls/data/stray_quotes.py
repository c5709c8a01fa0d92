"""Telling a quoted cell that holds line breaks from rows that a stray quote has run together."""

import re
from collections.abc import Sequence

from medcls.data.columns import count_words
from medcls.data.tables import usual_width

PROSE_WORDS = 3


class StrayQuotes:
    """Scripts write tables without quoting, so a text that opens with `"` seems to last until the next."""

    def __init__(self, sample: Sequence[Sequence[str]], separator: str) -> None:
        self.separator = separator
        self.is_tabbed = separator == "\t"  # a tab inside a text is rare, and a comma is not
        self.width = usual_width(sample)
        self._kinds = {(index, self._kind(cell)) for cells in sample for index, cell in enumerate(cells)}

    def rows(self, lines: Sequence[str]) -> list[list[str]]:
        """`lines` read with quotes as text."""
        return [line.rstrip("\r\n").split(self.separator) for line in lines]

    def is_row(self, lines: Sequence[str]) -> bool:
        return [len(cells) for cells in self.rows(lines)] == [self.width]

    def are_rows(self, lines: Sequence[str], record: Sequence[str]) -> bool | None:
        """Whether `lines`, which the quotes make the one `record`, are a row each. None in doubt.

        They are if each is as wide as the table, and the cells inside the quotes are like their columns.
        `record` is empty if the quote never closes.
        """
        rows = [cells for cells in self.rows(lines) if any(cells)]
        if (column := self._opening_column(rows)) is None:
            return False
        is_doubled = any('""' in line for line in lines)  # as only a program that quotes would write it
        if record and (is_doubled or not re.search(r'\S\s*"$', rows[-1][column])):
            return False
        inside = [list(enumerate(cells)) for cells in rows]
        inside[0], inside[-1] = inside[0][column + 1 :], inside[-1][:column]
        inside = [[(index, cell) for index, cell in cells if index != column] for cells in inside if cells]
        known = self._kinds | {(index, self._kind(cell)) for index, cell in enumerate(record)}

        def is_alike(index: int, cell: str) -> bool:
            # "10,5 mg" and a line break must not pass for two rows that each have a number.
            is_word = bool(cell) and self._kind(cell) == cell
            is_telling = is_word or (self.is_tabbed and bool(cell)) or len(rows) > 2
            return is_telling and (index, self._kind(cell)) in known

        alike = sum(any(is_alike(*cell) for cell in cells) for cells in inside)
        if alike and 4 * alike >= len(inside):
            return True
        return None if self.is_tabbed else False

    def _opening_column(self, rows: Sequence[Sequence[str]]) -> int | None:
        """Where the quote opens, if the lines are as wide as the table."""
        widths = [len(cells) for cells in rows]
        if self.width < 2 or 2 * widths.count(self.width) <= len(rows):
            return None
        if not widths[0] == widths[-1] == max(widths) == self.width:
            return None
        return max(
            (index for index, cell in enumerate(rows[0]) if cell.lstrip().startswith('"')), default=None
        )

    def _kind(self, cell: str) -> str:
        if count_words(cell) >= PROSE_WORDS and self.is_tabbed:
            return "some prose"
        return re.sub(r"\d+", "9", cell[:100])
