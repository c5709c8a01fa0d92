"""A table in HTML, which is what CNKI and many hospital systems save under the name `.xls`."""

from collections.abc import Iterator
from typing import TextIO

from lxml import etree
from lxml.etree import _Element as Element

from medcls.data.abstracts.markup import element_text
from medcls.data.streams import HEAD, MAX_RECORD, too_long
from medcls.data.tables import MAX_COLUMNS, Grid
from medcls.errors import MedclsError


def html_grid(text: TextIO, name: str) -> Grid:
    """The rows of cells. A merged cell holds for each of its rows, in its first column."""
    table, header, count, number = None, None, 0, 0
    merged: dict[int, tuple[str, int]] = {}  # column -> its text, and the last row that it reaches
    for number, row in enumerate(_rows(text, name), 1):
        cells: list[str] = []
        for cell in (*row.iterchildren("td", "th"), None):
            while merged.get(len(cells), ("", 0))[1] >= number:
                cells.append(merged[len(cells)][0])
            if cell is not None and len(cells) <= MAX_COLUMNS:
                last = number + _span(cell, "rowspan") - 1
                for value in [element_text(cell).strip()] + [""] * (_span(cell, "colspan") - 1):
                    merged[len(cells)] = value, last
                    cells.append(value)
        # A table of one row is a title, and a long table may be cut into pages that repeat the header.
        if (parent := next(row.iterancestors("table"), None)) is not table:
            if count > 1 and cells != header:
                raise MedclsError(f"{name}, row {number}: a second table starts. Save one as xlsx or CSV.")
            table, header, count = parent, cells, 0
        count += 1
        yield number, cells
    if not number:
        raise MedclsError(f"{name} is a web page with no table. Save the records as xlsx, CSV or RIS.")


def _rows(text: TextIO, name: str) -> Iterator[Element]:
    parser = etree.HTMLPullParser(tag="tr", no_network=True, remove_comments=True, remove_pis=True)
    unused = 0  # characters read since the last row ended
    while True:
        piece = text.read(HEAD)
        parser.feed(piece) if piece else parser.close()
        unused += len(piece)
        for _, row in parser.read_events():
            if next(row.iterancestors("tr"), None) is not None:
                raise MedclsError(f"{name} has a table within a table. Save the records as xlsx or CSV.")
            yield row
            unused = 0
            row.clear()
            while row.getprevious() is not None:
                del row.getparent()[0]
        if not piece:
            return
        if unused > MAX_RECORD:
            raise too_long(name)


def _span(cell: Element, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return max(1, int(value)) if value.isdecimal() and len(value) < 6 else 1
