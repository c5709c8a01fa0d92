"""Writing a workbook a row at a time, with text that stays text."""

import errno
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lxml.etree import SerialisationError, fromstring
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell._writer import lxml_write_cell as write_cell
from openpyxl.compat import safe_string
from openpyxl.styles import Alignment
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.worksheet.datavalidation import DataValidation

from medcls.data.sheet_rows import XLSX_ROWS, ColumnLook, SavedCell
from medcls.errors import MedclsError

NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
XLSX_CELL = 32_767
LINE, TALLEST = 15, 409  # heights, in points


class _SheetWriter(WorksheetWriter):
    """openpyxl would keep the rows in the system's temporary folder, where a kill leaves them.

    It also builds an object for every cell. Plain text and numbers do without, and take half the time.
    """

    def __init__(self, sheet: Any, scratch: Path, rows: Iterable[tuple[Sequence[Any], bool]]) -> None:
        super().__init__(sheet, str(scratch))
        self._rows = rows
        self._text = fromstring('<c t="inlineStr"><is><t xml:space="preserve"/></is></c>')
        self._number = fromstring("<c><v/></c>")

    def write_rows(self) -> None:
        stream = self.xf.send(True)
        with stream.element("sheetData"):
            for number, (cells, hidden) in enumerate(self._rows, 1):
                _check_fits(number, cells)
                row = {"r": str(number)} | ({"hidden": "1"} if hidden else {})
                if (lines := max((cell.lines for cell in cells if type(cell) is SavedCell), default=1)) > 1:
                    row |= {"ht": str(min(LINE * lines, TALLEST)), "customHeight": "1"}
                with stream.element("row", row):
                    for column, value in enumerate(cells, 1):
                        if value is not None and value != "":
                            self._write_cell(stream, number, column, value)
        self.xf.send(None)

    def _write_cell(self, stream: Any, row: int, column: int, value: Any) -> None:
        if isinstance(value, SavedCell) and value == SavedCell(value.value):
            value = value.value
        elif type(value) is int and abs(value) >= 10**15:  # Excel would round a long id
            value = str(value)
        if isinstance(value, str):
            element, self._text[0][0].text = self._text, NOT_XML.sub(" ", value)
        elif type(value) in (int, float):
            element, self._number[0].text = self._number, safe_string(value)
        else:
            cell = _cell(self.ws, value)
            cell.row, cell.column = row, column
            write_cell(stream, self.ws, cell, cell.has_style)
            return
        element.set("r", f"{get_column_letter(column)}{row}")
        stream.write(element)

    def cleanup(self) -> None:
        pass


class Form(NamedTuple):
    """What makes a sheet one to fill in: a header that stays in view, and a drop-down in one column."""

    title: str
    column: int
    choices: Sequence[str]


def write_xlsx(
    rows: Iterable[tuple[Sequence[Any], bool]],
    columns: Mapping[int, ColumnLook],
    path: Path,
    form: Form | None = None,
) -> None:
    """`rows` are the cells, and whether the row is hidden. `columns` go by their position from 0."""
    book = Workbook(write_only=True)
    sheet = book.create_sheet(form.title if form else "predictions")
    if form:
        _add_form(book, sheet, form)
    for index, look in columns.items():
        dimension = sheet.column_dimensions[get_column_letter(index + 1)]
        dimension.hidden = look.hidden
        if look.width is not None:
            dimension.width = look.width
    scratch = path.with_name(f"{path.name}.sheet")
    try:
        sheet._writer = _SheetWriter(sheet, scratch, rows)
        sheet._writer.write_top()
        sheet.close()  # which writes the rows
        book.save(path)
    except SerialisationError as error:  # lxml's form of an OSError, such as IO_ENOSPC
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from None
    finally:
        with suppress(Exception):  # it is closed already, unless something has gone wrong
            sheet._writer.close()
        scratch.unlink(missing_ok=True)


def _add_form(book: Workbook, sheet: Any, form: Form) -> None:
    """The choices lie on a hidden sheet, since a list in the rule itself is short and can hold no comma."""
    choices, letter = book.create_sheet("medcls_labels"), get_column_letter(form.column + 1)
    choices.sheet_state, sheet.freeze_panes = "hidden", "A2"
    for choice in form.choices:
        choices.append([_text_cell(choices, choice)])
    cells = f"{letter}2:{letter}{XLSX_ROWS}"
    # Without an error message, so that a new label or a list of them can be typed.
    rule = DataValidation(
        "list", formula1=f"{choices.title}!$A$1:$A${len(form.choices)}", sqref=cells, allow_blank=True
    )
    sheet.data_validations.append(rule)


def _check_fits(number: int, cells: Sequence[Any]) -> None:
    if number > XLSX_ROWS or any(isinstance(value, str) and len(value) > XLSX_CELL for value in cells):
        raise MedclsError(
            f"Row {number} of the output does not fit xlsx, which holds {XLSX_ROWS:,} rows and "
            f"{XLSX_CELL:,} characters a cell. Write .csv or .jsonl instead."
        )


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, SavedCell):
        return WriteOnlyCell(sheet, value)
    cell = (_text_cell if isinstance(value.value, str) else WriteOnlyCell)(sheet, value.value)
    cell.number_format = value.number_format
    if value.lines > 1:
        cell.alignment = Alignment(wrap_text=True)
    if value.is_error:
        cell.data_type = "e"
    return cell


def _text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, NOT_XML.sub(" ", text))
    cell.data_type = "s"
    return cell
