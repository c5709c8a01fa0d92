"""A table in HTML, which is what CNKI and many hospital systems save under the name `.xls`."""

from collections.abc import Iterator
from html.parser import HTMLParser
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement

from medcls.data.abstracts.markup import MAX_DEPTH, add_text, element_text
from medcls.data.streams import HEAD, MAX_RECORD, too_long
from medcls.data.tables import MAX_COLUMNS, CellRows
from medcls.errors import MedclsError


def html_grid(text: TextIO, name: str) -> CellRows:
    """The rows of cells. A merged cell holds for each of its rows, in its first column."""
    table, header, count, number = None, None, 0, 0
    merged: dict[int, tuple[str, int]] = {}  # column -> its text, and the last row that it reaches
    for number, (its_table, row) in enumerate(_Parser(name).rows(text), 1):
        cells: list[str] = []
        for cell in (*row, None):
            while merged.get(len(cells), ("", 0))[1] >= number:
                cells.append(merged[len(cells)][0])
            if cell is not None and len(cells) <= MAX_COLUMNS:
                last = number + _span(cell, "rowspan") - 1
                for value in [element_text(cell).strip()] + [""] * (_span(cell, "colspan") - 1):
                    merged[len(cells)] = value, last
                    cells.append(value)
        # A table of one row is a title, and a long table may be cut into pages that repeat the header.
        if its_table != table:
            if count > 1 and cells != header:
                raise MedclsError(f"{name}, row {number}: a second table starts. Save one as xlsx or CSV.")
            table, header, count = its_table, cells, 0
        count += 1
        yield number, cells
    if not number:
        raise MedclsError(f"{name} is a web page with no table. Save the records as xlsx, CSV or RIS.")


class _Parser(HTMLParser):
    """lxml's HTML parser would keep the whole file in memory."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.tables = name, 0
        self.path: list[Element] = []  # the open row, its open cell, and what is open inside that
        self.finished: list[tuple[int, Element]] = []

    def rows(self, text: TextIO) -> Iterator[tuple[int, Element]]:
        """Each row with its table's number."""
        unused = 0  # characters read since the last row ended
        while piece := text.read(HEAD):
            self.feed(piece)
            if (unused := 0 if self.finished else unused + len(piece)) > MAX_RECORD:
                raise too_long(self.name)
            yield from self.finished
            self.finished = []
        self.close()
        self.handle_endtag("tr")
        yield from self.finished

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            if self.path:
                raise MedclsError(f"{self.name} has a table within a table. Save the records as xlsx or CSV.")
            self.tables += 1
        elif tag == "tr":
            self.handle_endtag("tr")
            self.path = [Element("tr")]
        elif tag in ("td", "th"):
            row = self.path[0] if self.path else Element("tr")
            self.path = [row, SubElement(row, tag, {key: value or "" for key, value in attrs})]
        elif len(self.path) > 1:
            element = SubElement(self.path[-1], tag)
            if tag != "br" and len(self.path) < MAX_DEPTH:
                self.path.append(element)

    def handle_endtag(self, tag: str) -> None:
        names = [element.tag for element in self.path]
        if self.path and tag in ("tr", "table"):
            self.finished.append((self.tables, self.path[0]))
            self.path = []
        elif tag in names:
            del self.path[len(names) - 1 - names[::-1].index(tag) :]

    def handle_data(self, data: str) -> None:
        if len(self.path) > 1:
            add_text(self.path[-1], data)


def _span(cell: Element, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return max(1, int(value)) if value.isdecimal() and len(value) < 6 else 1
