"""Writing a workbook a row at a time, with text that stays text."""

import errno
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml.etree import SerialisationError
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter

from medcls.data.sheet_rows import XLSX_ROWS, ColumnLook, SavedCell
from medcls.errors import MedclsError

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XLSX_CELL = 32_767


class _SheetWriter(WorksheetWriter):
    """openpyxl would keep the rows in the system's temporary folder, where a kill leaves them."""

    def cleanup(self) -> None:
        pass


def write_xlsx(
    rows: Iterable[tuple[Sequence[Any], bool]], columns: Mapping[int, ColumnLook], path: Path
) -> None:
    """`rows` are the cells, and whether the row is hidden. `columns` go by their position from 0."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    for index, look in columns.items():
        dimension = sheet.column_dimensions[get_column_letter(index + 1)]
        dimension.hidden = look.hidden
        if look.width is not None:
            dimension.width = look.width
    scratch = path.with_name(f"{path.name}.sheet")
    try:
        sheet._writer = _SheetWriter(sheet, str(scratch))
        sheet._writer.write_top()
        for number, (cells, hidden) in enumerate(rows, 1):
            _append(sheet, number, cells, hidden)
        book.save(path)
    except SerialisationError as error:  # lxml's form of an OSError, such as IO_ENOSPC
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from None
    finally:
        with suppress(Exception):  # it is closed already, unless something has gone wrong
            sheet.close()
        scratch.unlink(missing_ok=True)


def _append(sheet: Any, number: int, cells: Sequence[Any], hidden: bool) -> None:
    if number > XLSX_ROWS or any(isinstance(value, str) and len(value) > XLSX_CELL for value in cells):
        raise MedclsError(
            f"Row {number} of the output does not fit xlsx, which holds {XLSX_ROWS:,} rows and "
            f"{XLSX_CELL:,} characters a cell. Write .csv or .jsonl instead."
        )
    if hidden:
        sheet.row_dimensions[number].hidden = True
    sheet.append([_cell(sheet, value) for value in cells])
    sheet.row_dimensions.pop(number, None)  # the row is written, and memory must not grow


def _cell(sheet: Any, value: Any) -> Any:
    if isinstance(value, SavedCell):
        cell = (
            _text_cell(sheet, value.value)
            if isinstance(value.value, str)
            else WriteOnlyCell(sheet, value.value)
        )
        cell.number_format = value.number_format
        if value.is_error:
            cell.data_type = "e"
        return cell
    if type(value) is int and abs(value) >= 10**15:  # Excel would round a long id
        value = str(value)
    if isinstance(value, str):
        return _text_cell(sheet, value) if value else None
    return value


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, NOT_XML.sub(" ", text))
    cell.data_type = "s"
    return cell
