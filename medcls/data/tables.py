"""From a grid of cells, as CSV and xlsx give it, to named rows: finding the header under any title."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from statistics import median, multimode
from typing import Any

from medcls.data import columns
from medcls.data.columns import Row, count_words, find
from medcls.data.fields import evident_sets
from medcls.data.options import ReadOptions, option
from medcls.data.sheet_rows import SheetCells
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

CellRows = Iterable[tuple[int, Sequence[Any]]]  # each row with its number, as a spreadsheet shows it
SAMPLE_ROWS = 200
TITLE_ROWS = 20  # how far down a header is looked for
TITLE_LINES = 5  # the same, when neither its names nor its width mark it out
NAME_WORDS = 5  # a first cell with more words than this may be a text rather than a column's name
MAX_COLUMNS = 16_384  # as in Excel
TITLE = re.compile(
    r"[:：].|(19|20)\d\d|report|export|list|table|记录|报告|导出|汇总|统计|[表单]$", re.IGNORECASE
)


def filled(cells: Iterable[Any]) -> list[str]:
    return [text for cell in cells if cell is not None and (text := str(cell).strip())]


def usual_width(rows: Iterable[Sequence[Any]]) -> int:
    """The commonest number of cells, or the largest among equals."""
    return max(multimode(map(len, rows)), default=0)


def _has_content(cells: Sequence[Any]) -> bool:
    return bool(cells and ((isinstance(cells[0], str) and cells[0].strip()) or filled(cells)))


def names_text(cells: Iterable[Any], options: ReadOptions) -> bool:
    """Whether one of `cells` is a name for the text column."""
    names, known = filled(cells), [*options.trained("text_column"), *columns.TEXT, *columns.ABSTRACT]
    if asked := options.asked("text_column"):
        return find(names, asked) is not None
    return find(names, known) is not None or bool(evident_sets(names))


def named_rows(grid: CellRows, name: str, options: ReadOptions) -> Iterator[tuple[str, Row]]:
    """Each row under the header with its origin; blank rows and repeats of the header are passed over."""
    rows = ((number, cells) for number, cells in grid if _has_content(cells))
    head = list(islice(rows, SAMPLE_ROWS))
    if not head:
        return
    if any(len(cells) > MAX_COLUMNS for _, cells in head):
        raise MedclsError(f"{name} is over the limit of {MAX_COLUMNS:,} columns. Give each record a row.")
    start = _header_index(head, name, options)
    if start:
        log.info("%s: the table starts at row %d; the rows above are a title", name, head[start][0])
    first, body = head[start][1], [cells for _, cells in head[start + 1 :]]
    if names_text(first, options) or _is_header(first, body, f"{name}, row {head[start][0]}"):
        header, start = filled(first), start + 1
    else:
        log.info("%s: there is no header row, so the columns are 'column 1', 'column 2' and so on", name)
        header, first = [], [None] * len(first)
    names = _unique_names(first)
    for number, cells in chain(head[start:], rows):
        if len(cells) > len(names) and filled(cells[len(names) :]):
            raise MedclsError(
                f"{name}, row {number} has more cells than the header's {len(names)}. "
                "Put quotes around text that holds the separator, or name the extra column."
            )
        if not _repeats_header(cells, header):
            row = dict(zip(names, chain(cells, repeat("")), strict=False))
            yield f"{name}, row {number}", cells.named(names, row) if isinstance(cells, SheetCells) else row


def _repeats_header(cells: Sequence[Any], header: Sequence[str]) -> bool:
    """The first cell settles it for nearly every row."""
    return len(header) > 1 and str(cells[0] or "").strip() in ("", header[0]) and filled(cells) == header


def _header_index(head: Sequence[tuple[int, Sequence[Any]]], name: str, options: ReadOptions) -> int:
    rows = [filled(cells) for _, cells in head]
    usual = usual_width(rows)
    for index, cells in enumerate(rows[:TITLE_ROWS]):
        # A lone "question" among a row's cells could be a label, so a second sign is needed.
        second_sign = options.text_column or find(cells, (*columns.LABEL, *columns.ID))
        if names_text(cells, options) and (second_sign or usual == 1):
            return index
    if usual == 1:
        return _lone_header_index(rows, [number for number, _ in head], name)
    wide = [index for index, cells in enumerate(rows) if 2 * len(cells) > usual]
    return next((index for index in wide if not _is_caption(rows[index])), wide[0])


def _is_caption(cells: Sequence[str]) -> bool:
    """`Exported:` with its value in the next cell."""
    return cells[0].endswith((":", "：")) and not cells[-1].endswith((":", "："))


def _lone_header_index(rows: Sequence[Sequence[str]], numbers: Sequence[int], name: str) -> int:
    """Above one column a title is as wide as the header, so the signs are a short name and a gap above it."""
    comments = next((index for index, cells in enumerate(rows) if not cells[0].startswith("#")), 0)
    gaps = [index for index in range(1, len(rows)) if numbers[index] > numbers[index - 1] + 1]
    wider = [index for index, cells in enumerate(rows) if len(cells) > 1]
    top, titled = rows[0][0], TITLE.search(rows[0][0])
    if comments and titled:
        return comments
    if len(rows[0]) > 1:
        return 0
    for index in (comments, *gaps[:1], *wider[:1], 1):
        if not 0 < index <= min(TITLE_LINES, len(rows) - 2) or rows[index][0][-1] in ".?!。？！":
            continue
        cell, words = rows[index][0], count_words(rows[index][0])
        is_short = 2 * words <= median(count_words(cells[0]) for cells in rows[index + 1 :]) > 0
        under_title = titled and index in gaps and index + 1 not in gaps
        could_be_title = titled or index in (comments, *gaps, *wider) or count_words(top) >= words
        if words < NAME_WORDS and is_short and under_title:
            return index
        if words < NAME_WORDS and (under_title or (is_short and could_be_title)):
            raise MedclsError(
                f"{name}: cannot tell whether the header is {top[:40]!r} (row {numbers[0]}) or, under "
                f"a title, {cell[:40]!r} (row {numbers[index]}). Name it with {option('text_column')}."
            )
    return 0


def _is_header(first: Sequence[Any], body: Sequence[Sequence[Any]], origin: str) -> bool:
    """Tell unfamiliar column names from a first record, which must not be lost as a header."""
    names = filled(first)
    if find(names, (*columns.LABEL, *columns.ID)):
        return True
    body = [cells for cells in body if filled(cells) != names]
    below = [filled(cells[index] for cells in body if index < len(cells)) for index in range(len(first))]
    pairs = [(str(cell).strip(), values) for cell, values in zip(first, below, strict=True) if values]
    if any(cell in values for cell, values in pairs) or str(first[0]).strip().isdecimal():
        return False
    if any(2 * len(set(values)) <= len(values) for _, values in pairs):
        return True  # a column of categories, headed by something that is none of them
    for cell, values in pairs:
        if count_words(cell) > NAME_WORDS and 2 * count_words(cell) >= median(map(count_words, values)):
            raise MedclsError(
                f"{origin}: {cell[:40]!r} looks like a text, not a column's name. "
                f"Add a header row, or if it is the name, give it with {option('text_column')}."
            )
    return True


def _unique_names(cells: Sequence[Any]) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = "".join(filled([cell])) or f"column {number}"
        while name in names:
            name += f" ({number})"
        names[name] = None
    return list(names)
