"""One sheet of an xlsx workbook, as a grid of cells."""

import logging
import re
from itertools import takewhile
from typing import TYPE_CHECKING, Any, BinaryIO
from zipfile import ZipFile

from medcls.data.options import ReadOptions, option
from medcls.data.sheet_rows import XLSX_ROWS, Look, SavedCell, SheetCells
from medcls.data.streams import MAX_RECORD, MAX_UNPACKED, check_expansion, too_long
from medcls.data.tables import TITLE_ROWS, CellRows, filled, names_text
from medcls.errors import ZIP_DAMAGE, MedclsError

if TYPE_CHECKING:
    from medcls.data.xlsx_input import Sheet

log = logging.getLogger(__name__)

NOTES = re.compile(r"read ?me|notes?|about|instructions?|.*说明|备注", re.IGNORECASE)  # titles of sheets
ZEROS = re.compile(r"00+|0+\.(0+)")  # number formats
# openpyxl has no exception of its own for a damaged file. XML errors are SyntaxErrors.
DAMAGE = (*ZIP_DAMAGE, ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError)


def workbook_grid(stream: BinaryIO, name: str, options: ReadOptions) -> CellRows:
    """The rows of the chosen sheet. A formula gives the value that the spreadsheet last saved.

    A workbook that a script made has no such values until someone opens and saves it.
    """
    from medcls.data.xlsx_input import open_sheets  # openpyxl is slow to import

    try:
        _check_archive(ZipFile(stream), name)
        yield from _rows(_choose_sheet(open_sheets(stream), name, options), name)
    except MedclsError:
        raise
    except DAMAGE:
        raise MedclsError(
            f"{name} is not a readable xlsx workbook. Save it again as xlsx, with no password, or as CSV."
        ) from None


def _rows(sheet: "Sheet", name: str) -> CellRows:
    merges, width = sheet.merges(), 0
    merged: dict[int, tuple[int, SavedCell]] = {}  # by column: a merged cell's last row, and the cell
    for number, cells, hidden in sheet.rows():
        if number > XLSX_ROWS:
            raise MedclsError(f"{name} is over the limit of {XLSX_ROWS:,} rows. Save it as CSV.")
        if not cells:  # a row with nothing of its own only adds height to the one above
            continue
        if merges:
            merged = {index: held for index, held in merged.items() if held[0] >= number}
            merged |= {
                index: (last, cells[index]) for index, last in merges.get(number, ()) if index in cells
            }
            cells |= {index: cell for index, (_, cell) in merged.items()}
        width = max(width, max(cells) + 1)
        values, saved = SheetCells([""] * width), {}
        for index, cell in cells.items():
            values[index] = value = _value(cell)
            if isinstance(value, str) and len(value) > MAX_RECORD:
                raise too_long(f"{name}, row {number}")
            if not cell.is_plain:
                saved[index] = cell
        values.look = Look(saved, sheet.columns, hidden)
        yield number, values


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


def _choose_sheet(sheets: list["Sheet"], name: str, options: ReadOptions) -> "Sheet":
    if options.sheet is not None:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == options.sheet.casefold()]
        problem = f"there is no sheet {options.sheet!r}"
    else:
        tops = {sheet: _top(sheet) for sheet in sheets if sheet.is_visible}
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


def _top(sheet: "Sheet") -> list[list[Any]]:
    rows = takewhile(lambda row: row[0] <= TITLE_ROWS, sheet.rows())
    return [[cell.value for cell in cells.values()] for _, cells, _ in rows]


def _value(cell: SavedCell) -> Any:
    """The cell's value; a number formatted as 007 or 1.0 is the text that the sheet shows."""
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_", "").replace("\r\n", "\n")  # Excel's escape for a carriage return
    if type(value) in (int, float) and (zeros := ZEROS.fullmatch(cell.number_format)):
        shown = f"{value:0{len(zeros[0])}.{len(zeros[1] or '')}f}"
        return shown if float(shown) == value else value
    return value
