"""Telling a quoted cell that holds line breaks from rows that a stray quote has run together."""

import re
from collections import Counter
from collections.abc import Sequence

from medcls.data.columns import count_words

PROSE_WORDS = 3


class StrayQuotes:
    """Scripts write tables without quoting, so a text that opens with `"` seems to last until the next."""

    def __init__(self, sample: Sequence[Sequence[str]], separator: str) -> None:
        self.separator = separator
        self.is_tabbed = separator == "\t"  # a tab inside a text is rare, and a comma is not
        self.width = max(Counter(map(len, sample)).items(), key=lambda item: item[::-1], default=(0, 0))[0]
        self._kinds = {(index, self._kind(cell)) for cells in sample for index, cell in enumerate(cells)}

    def rows(self, lines: Sequence[str]) -> list[list[str]]:
        """`lines` read with quotes as text."""
        return [line.rstrip("\r\n").split(self.separator) for line in lines]

    def is_row(self, lines: Sequence[str]) -> bool:
        return [len(cells) for cells in self.rows(lines)] == [self.width]

    def are_rows(self, lines: Sequence[str], record: Sequence[str]) -> bool | None:
        """Whether `lines`, which the quotes make the one `record`, are a row each. None in doubt.

        They are if each is as wide as the table, and the cells inside the quotes are like their columns.
        """
        rows = [cells for cells in self.rows(lines) if any(cells)]
        widths = [len(cells) for cells in rows]
        if self.width < 2 or not rows or not widths[0] == widths[-1] == max(widths) == self.width:
            return False
        opening = [index for index, cell in enumerate(rows[0]) if cell.lstrip().startswith('"')]
        if 2 * widths.count(self.width) <= len(rows) or not opening:
            return False
        column = opening[-1]
        inside = [list(enumerate(cells)) for cells in rows]
        inside[0], inside[-1] = inside[0][column + 1 :], inside[-1][:column]
        inside = [[(index, cell) for index, cell in cells if index != column] for cells in inside if cells]
        known = self._kinds | {(index, self._kind(cell)) for index, cell in enumerate(record)}
        # "10,5 mg" and a line break must not pass for two rows that each have a number.
        numbers_tell = self.is_tabbed or len(rows) > 2
        alike = sum(
            any(
                cell and (index, self._kind(cell)) in known and (numbers_tell or self._kind(cell) == cell)
                for index, cell in cells
            )
            for cells in inside
        )
        if alike and 4 * alike >= len(inside):
            return True
        if self.is_tabbed:
            return True if re.search(r'\d"$', rows[-1][column]) else None
        return False

    def _kind(self, cell: str) -> str:
        if count_words(cell) >= PROSE_WORDS and self.is_tabbed:
            return "some prose"
        return re.sub(r"\d+", "9", cell[:100])
