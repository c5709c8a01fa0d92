"""CSV and TSV, with whichever separator the spreadsheet chose."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from medcls.data.options import ReadOptions
from medcls.data.stray_quotes import StrayQuotes
from medcls.data.streams import MAX_RECORD
from medcls.data.tables import SAMPLE_ROWS, TITLE_ROWS, CellRows, filled, names_text, usual_width
from medcls.errors import MedclsError

SEPARATORS = "\t,;|"
NO_SEPARATOR = "\x1f"  # csv needs one, and nobody types this
# Scripts write TSV without quoting, so a cell such as `"Silent" strokes` starts with a quote that is text.
BARE_QUOTE = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t\n][^\t\n]*')


def delimited_grid(lines: Iterator[str], name: str, options: ReadOptions, usual: str) -> CellRows:
    """The rows of cells. `usual` is the separator that the file's suffix suggests."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    head = list(islice(lines, SAMPLE_ROWS))
    if head and (declared := re.fullmatch(r"sep=(.)\s*", head[0])):  # Excel's own hint
        separator, head = declared[1], head[1:]
    else:
        separator = max(usual + SEPARATORS, key=lambda candidate: _fit(head, candidate, options))
        if separator != "\t" and _is_one_column(head, separator, options):
            separator = NO_SEPARATOR
    return _rows(chain(head, lines), StrayQuotes(_sample(head, separator), separator), name)


def _rows(lines: Iterable[str], quotes: StrayQuotes, name: str) -> CellRows:
    taken: list[str] = []  # the lines of the record in hand

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    records, number = _parse(taking(), quotes.separator, strict=True), 0
    while True:
        taken.clear()
        try:
            if (cells := next(records, None)) is None:
                return
            are_rows = len(taken) > 1 and quotes.are_rows(taken, cells)
        except csv.Error as error:
            cells, are_rows = [], quotes.is_tabbed and (quotes.is_row(taken) or quotes.are_rows(taken, ()))
            if not are_rows:
                raise MedclsError(
                    f"{name}, row {number + 1}: a quoted cell is not closed properly, or is too long "
                    f'({error}). Write a quote inside a quoted cell as "".'
                ) from None
        if are_rows is None:
            raise MedclsError(
                f"{name}, row {number + 1}: cannot tell whether a quote opens a cell of {len(taken)} lines, "
                "or these are as many rows. Remove the quote, or the tabs inside the cell."
            )
        for row in quotes.rows(taken) if are_rows else (cells,):
            number += 1
            yield number, row


def _parse(lines: Iterable[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    if separator == "\t":
        lines = (BARE_QUOTE.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', line) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(head: Sequence[str], separator: str) -> list[list[str]]:
    try:
        return [cells for cells in _parse(head, separator, strict=False) if filled(cells)]
    except csv.Error:
        return []


def _is_one_column(head: Sequence[str], separator: str, options: ReadOptions) -> bool:
    """A lone column shows no separator, and where that is `;` a spreadsheet leaves its commas unquoted."""
    rows = _sample(head, separator)
    cut = [cells for cells in rows if len(cells) > 1]
    in_prose = all(cells[-1] and not names_text(cells, options) for cells in cut)
    return in_prose and 2 * len(cut) < len(rows) and len(rows[0]) == 1


def _fit(head: Sequence[str], separator: str, options: ReadOptions) -> tuple[int, float]:
    """How well `separator` suits: the width of a header it reveals, then how evenly it cuts the rows."""
    rows = _sample(head, separator)
    header = next((len(cells) for cells in rows[:TITLE_ROWS] if names_text(cells, options)), 0)
    width = usual_width(rows)
    count = sum(len(cells) == width for cells in rows)
    # Texts that all hold a semicolon cut evenly too, but leave their one-cell header alone above them.
    even = width > 1 and header != 1 and 2 * count > len(rows)
    return header, count / len(rows) if even else 0
