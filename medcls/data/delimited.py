"""CSV and TSV, with whichever separator the spreadsheet chose."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from medcls.data.options import ReadOptions
from medcls.data.streams import MAX_RECORD
from medcls.data.tables import SAMPLE_ROWS, TITLE_ROWS, Grid, filled, names_text
from medcls.errors import MedclsError

SEPARATORS = "\t,;|"
NO_SEPARATOR = "\x1f"  # csv needs one, and nobody types this
# Scripts write TSV without quoting, so a cell such as `"Silent" strokes` starts with a quote that is text.
BARE_QUOTE = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t\n][^\t\n]*')


def delimited_grid(lines: Iterator[str], name: str, options: ReadOptions, usual: str) -> Grid:
    """The rows of cells. `usual` is the separator that the file's suffix suggests."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD))
    head = list(islice(lines, SAMPLE_ROWS))
    if head and (declared := re.fullmatch(r"sep=(.)\s*", head[0])):  # Excel's own hint
        separator, head = declared[1], head[1:]
    else:
        separator = max(usual + SEPARATORS, key=lambda candidate: _fit(head, candidate, options))
        if separator != "\t" and _is_one_column(head, separator, options):
            separator = NO_SEPARATOR
    number = 0
    try:
        for number, cells in enumerate(_parse(chain(head, lines), separator, strict=True), 1):
            yield number, cells
    except csv.Error as error:
        raise MedclsError(
            f"{name}, row {number + 1}: a quoted cell is not closed properly, or is too long ({error}). "
            'Write a quote inside a quoted cell as "".'
        ) from None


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
    width, count = max(Counter(map(len, rows)).items(), key=lambda item: item[::-1], default=(0, 0))
    # Texts that all hold a semicolon cut evenly too, but leave their one-cell header alone above them.
    even = width > 1 and header != 1 and 2 * count > len(rows)
    return header, count / len(rows) if even else 0
