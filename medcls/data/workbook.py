"""One sheet of an xlsx workbook, as a grid of cells."""

import logging
import re
import warnings
import zlib
from itertools import islice
from typing import Any, BinaryIO
from xml.etree.ElementTree import XMLParser
from zipfile import BadZipFile, ZipFile

from medcls.data.options import ReadOptions, option
from medcls.data.sheet_rows import XLSX_ROWS, ColumnLook, Look, SavedCell, SheetCells
from medcls.data.streams import HEAD, MAX_RECORD, MAX_UNPACKED, check_expansion, too_long
from medcls.data.tables import MAX_COLUMNS, TITLE_ROWS, CellRows, filled, names_text
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

NOTES = re.compile(r"read ?me|notes?|about|instructions?|.*说明|备注", re.IGNORECASE)  # titles of sheets
TRUE = ("1", "true")
# openpyxl has no exception of its own for a damaged file. XML errors are SyntaxErrors.
DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError),
)


def workbook_grid(stream: BinaryIO, name: str, options: ReadOptions) -> CellRows:
    """The rows of the chosen sheet. A formula gives the value that the spreadsheet last saved."""
    from openpyxl import load_workbook

    try:
        _check_archive(ZipFile(stream), name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record too small a size, which would hide rows
        yield from _rows(_choose_sheet(book.worksheets, name, options), name)
    except MedclsError:
        raise
    except DAMAGE:
        raise MedclsError(
            f"{name} is not a readable xlsx workbook. Save it again as xlsx, with no password, or as CSV."
        ) from None


def _rows(sheet: Any, name: str) -> CellRows:
    layout, width = _Layout(sheet), 0
    merged: dict[int, tuple[int, Any]] = {}  # by column: a merged cell's last row, and the cell
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > XLSX_ROWS:  # openpyxl would count up to any row number that the file gives
            raise MedclsError(f"{name} is over the limit of {XLSX_ROWS:,} rows. Save it as CSV.")
        cells = {index: cell for index, cell in enumerate(row) if cell.value not in (None, "")}
        merged = {index: held for index, held in merged.items() if held[0] >= number}
        merged |= {
            index: (last, cells[index]) for index, last in layout.merges.get(number, ()) if index in cells
        }
        if cells:  # a row with nothing of its own only adds height to the one above
            cells |= {index: cell for index, (_, cell) in merged.items()}
        width = max(width, max(cells, default=-1) + 1)
        values = SheetCells(_value(cells[index]) if index in cells else "" for index in range(width))
        if any(isinstance(value, str) and len(value) > MAX_RECORD for value in values):
            raise too_long(f"{name}, row {number}")
        saved = {
            index: SavedCell(cell.value, cell.number_format, cell.data_type == "e")
            for index, cell in cells.items()
            if cell.data_type != "s" or cell.number_format != "General"
        }
        values.look = Look(saved, layout.columns, bool(layout.hidden_rows[number]))
        yield number, values


class _Layout:
    """What openpyxl leaves out when it streams a sheet. Merges come last, so this takes its own pass."""

    def __init__(self, sheet: Any) -> None:
        self.columns: dict[int, ColumnLook] = {}
        self.hidden_rows = bytearray(XLSX_ROWS + 1)
        self.merges: dict[
            int, list[tuple[int, int]]
        ] = {}  # by first row: the column from 0, and the last row
        self._row = 0
        parser = XMLParser(target=self)
        with sheet._get_source() as source:
            while block := source.read(HEAD):
                parser.feed(block)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag.endswith("}row"):
            self._row = int(float(attributes.get("r", self._row + 1)))
            if 0 < self._row <= XLSX_ROWS:
                self.hidden_rows[self._row] = attributes.get("hidden") in TRUE
        elif tag.endswith("}col"):
            width = float(attributes["width"]) if "width" in attributes else None
            look = ColumnLook(width, attributes.get("hidden") in TRUE or width == 0)
            first, last = max(int(attributes["min"]), 1), min(int(attributes["max"]), MAX_COLUMNS)
            self.columns |= dict.fromkeys(range(first - 1, last), look)
        elif tag.endswith("}mergeCell"):
            from openpyxl.utils import range_boundaries

            column, first, _, last = range_boundaries(attributes["ref"])
            if first and column and last > first:
                self.merges.setdefault(first, []).append((column - 1, last))


def _check_archive(archive: ZipFile, name: str) -> None:
    """The sizes can be trusted: zipfile reads no further than they say."""
    members = archive.infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise MedclsError(
            f"{name} is a zip archive or a document, not a workbook. Unpack it, or save it as CSV."
        )
    unpacked = sum(member.file_size for member in members)
    if unpacked > MAX_UNPACKED:
        raise MedclsError(f"{name} unpacks to over the limit of {MAX_UNPACKED >> 30} GiB. Save it as CSV.")
    check_expansion(sum(member.compress_size for member in members), unpacked, name)


def _choose_sheet(sheets: list[Any], name: str, options: ReadOptions) -> Any:
    if options.sheet is not None:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == options.sheet.casefold()]
        problem = f"there is no sheet {options.sheet!r}"
    else:
        visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        tops = {sheet: list(islice(sheet.values, TITLE_ROWS)) for sheet in visible}
        used = [sheet for sheet, rows in tops.items() if any(map(filled, rows))]
        headed = [sheet for sheet in used if any(names_text(cells, options) for cells in tops[sheet])]
        chosen = headed or [sheet for sheet in used if not NOTES.fullmatch(sheet.title)] or used or sheets[:1]
        problem = "several sheets hold data"
        if len(chosen) == 1 and len(used) > 1:
            log.info("%s: reading sheet %r", name, chosen[0].title)
    if len(chosen) != 1:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise MedclsError(f"{name}: {problem}. Its sheets are {titles}; choose one with {option('sheet')}.")
    return chosen[0]


def _value(cell: Any) -> Any:
    """The cell's value; a number formatted as 007 or 1.0 is the text that the sheet shows."""
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "").replace("\r\n", "\n")  # Excel's escape for a carriage return
    if type(value) in (int, float) and (zeros := re.fullmatch(r"00+|0+\.(0+)", cell.number_format or "")):
        shown = f"{value:0{len(zeros[0])}.{len(zeros[1] or '')}f}"
        return shown if float(shown) == value else value
    return value
