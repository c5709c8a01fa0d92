"""A workbook's sheets, streamed through openpyxl's parser.

`load_workbook` builds several objects for each string and cell, which takes twice as long, and when it
streams it leaves out what is hidden or merged. Calamine is faster still, but gives no number formats.

The workbook's table of shared strings is the one part that is held whole in memory.
"""

import warnings
from collections.abc import Iterator
from functools import cache, partial
from typing import Any, BinaryIO
from xml.etree.ElementTree import Element, XMLParser

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from medcls.data.sheet_rows import ColumnLook, SavedCell
from medcls.data.streams import HEAD
from medcls.data.tables import MAX_COLUMNS

SHARED, INLINE, RUN, TEXT = (f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("si", "is", "r", "t"))
MERGE = b"mergeCell"
TRUE = ("1", "true")


def open_sheets(stream: BinaryIO) -> list["Sheet"]:
    reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which are not read
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        listed = list(reader.parser.find_sheets())
    if part := reader.package.find(SHARED_STRINGS):
        with reader.archive.open(part.PartName[1:]) as source:
            for _, element in iterparse(source):
                if element.tag == SHARED:
                    reader.shared_strings.append(_text(element).replace("_x005F_", "_"))  # Excel's escape
                    element.clear()
    return [
        Sheet(reader, sheet.name, sheet.state == "visible", link.target)
        for sheet, link in listed
        if link.target in reader.valid_files and "chartsheet" not in link.Type
    ]


def _text(string: Element) -> str:
    """Plain or in runs of several fonts, without any phonetic guide."""
    return "".join([part.findtext(TEXT, "") for part in (string, *string.findall(RUN))])


class Sheet:
    def __init__(self, reader: ExcelReader, title: str, is_visible: bool, member: str) -> None:
        self.title, self.is_visible, self.parent = title, is_visible, reader.wb
        self.columns: dict[int, ColumnLook] = {}  # by position from 0; known once a row has been read
        self._strings, self._open = reader.shared_strings, partial(reader.archive.open, member)

    def rows(self) -> Iterator[tuple[int, dict[int, SavedCell], bool]]:
        """Each row's number, its filled cells by their position from 0, and whether it is hidden."""
        format_of = cache(self._number_format)
        with self._open() as source:
            parser = _Parser(source, self._strings, self.parent, self.columns)
            for number, cells in parser.parse():
                filled = {
                    cell["column"] - 1: SavedCell(
                        value, format_of(cell["style_id"]), cell["data_type"] == "e"
                    )
                    for cell in cells
                    if (value := cell["value"]) not in (None, "")
                }
                yield number, filled, parser.row_dimensions.pop(str(number), {}).get("hidden") in TRUE

    def merges(self) -> dict[int, list[tuple[int, int]]]:
        """By a merged cell's first row: its column from 0, and its last row. They follow all the rows."""
        merges = _Merges()
        if self._mentions(MERGE):  # most sheets have none, and are spared a second parse
            parser = XMLParser(target=merges)
            for block in self._blocks():
                parser.feed(block)
        return merges

    def _number_format(self, style: int) -> str:
        return ReadOnlyCell(self, 1, 1, None, style_id=style or 0).number_format or "General"

    def _mentions(self, word: bytes) -> bool:
        window = b""
        for block in self._blocks():
            if word in (window := window[-len(word) :] + block.replace(b"\0", b"")):  # UTF-16 has NULs
                return True
        return False

    def _blocks(self) -> Iterator[bytes]:
        with self._open() as source:
            yield from iter(partial(source.read, HEAD), b"")


class _Merges(dict[int, list[tuple[int, int]]]):
    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("}mergeCell"):
            column, first, _, last = range_boundaries(attributes["ref"])
            if first and column and last > first:
                self.setdefault(first, []).append((column - 1, last))


class _Parser(WorkSheetParser):
    def __init__(self, source: Any, strings: list[str], book: Any, columns: dict[int, ColumnLook]) -> None:
        super().__init__(source, strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        self._columns = columns

    def parse_column_dimensions(self, column: Element) -> None:
        attributes = column.attrib
        width = float(attributes["width"]) if "width" in attributes else None
        look = ColumnLook(width, attributes.get("hidden") in TRUE or width == 0)
        first, last = max(int(attributes["min"]), 1), min(int(attributes["max"]), MAX_COLUMNS)
        self._columns |= dict.fromkeys(range(first - 1, last), look)

    def parse_cell(self, element: Element) -> dict[str, Any]:
        if element.get("t") != "inlineStr" or (string := element.find(INLINE)) is None:
            return super().parse_cell(element)
        element.remove(string)
        return super().parse_cell(element) | {"value": _text(string)}
