"""A workbook through medcls and back."""

import datetime
import tempfile
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from medcls.data import Prediction, read, read_labelled, write_predictions
from medcls.data.xlsx_output import write_xlsx
from medcls.errors import MedclsError


def sheet_of(*rows):
    sheet = Workbook().active
    for row in rows:
        sheet.append(row)
    return sheet


def saved(sheet, folder):
    sheet.parent.save(folder / "in.xlsx")
    return folder / "in.xlsx"


def predicted(path, name):
    write_predictions((Prediction(document, ("a",), (0.5,)) for document in read(path)), path.with_name(name))
    return path.with_name(name)


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    sheet = sheet_of(["March"], ["text", "label"], ["a", "x"], ["b"], ["c"], ["d", "y"], [], ["e"])
    for cells in ("A1:B1", "B3:B4", "A6:A7", "B6:B8"):
        sheet.merge_cells(cells)
    found = [(*d.segments, *d.labels) for d in read_labelled(saved(sheet, tmp_path))]
    assert found == [("a", "x"), ("b", "x"), ("c",), ("d", "y"), ("e", "y")]


def test_shared_strings_are_read_with_their_runs_and_without_their_phonetic_guide(tmp_path):
    """As Excel saves text, and in UTF-16 for good measure."""
    strings = "<si><t>text</t></si><si><t>label</t></si>"
    strings += "<si><r><t>头</t></r><r><rPr><b/></rPr><t>痛</t></r><rPh><t>tou</t></rPh></si>"
    sheet = '<sheetData><row><c t="s"><v>0</v></c><c t="s"><v>1</v></c></row>'
    sheet += '<row><c t="s"><v>2</v></c><c><v>7</v></c></row><row><c t="str"><f>A2</f><v>咳</v></c></row>'
    sheet += '</sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells>'
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{SHARED_STRINGS}"/></Types>'.encode()
    with ZipFile(saved(sheet_of(), tmp_path)) as empty, ZipFile(path := tmp_path / "a.xlsx", "w") as book:
        parts = {name: empty.read(name).replace(b"</Types>", listed) for name in empty.namelist()}
        for name, tag, xml in ("sharedStrings", "sst", strings), ("worksheets/sheet1", "worksheet", sheet):
            parts[f"xl/{name}.xml"] = f'<{tag} xmlns="{SHEET_MAIN_NS}">{xml}</{tag}>'.encode("utf-16")
        for name, content in parts.items():
            book.writestr(name, content)
    assert [(*d.segments, *d.labels) for d in read_labelled(path)] == [("头痛", "7"), ("咳", "7")]


def test_a_number_is_one_label_however_it_is_formatted(tmp_path):
    labels = [1, 1, 1, 2.5, 2.5, 2.5, "250.1", "250.10", "#N/A"]
    sheet = sheet_of(["text", "label"], *(["a", label] for label in labels))
    sheet["B2"].number_format, sheet["B5"].number_format = "000", "0.00"
    found = ["".join(document.labels) for document in read_labelled(saved(sheet, tmp_path))]
    assert found == [*map(str, labels[:-1]), ""]


def test_other_columns_keep_their_values_types_and_formats(tmp_path):
    cells = [
        ("fever", "General"),
        (7, "000"),
        (2.5, "0.00"),
        (0.25, "0%"),
        (10**15 + 1, "General"),
        ("007", "@"),
        (True, "General"),
        ("#N/A", "General"),
        (None, "General"),
        (datetime.datetime(2024, 3, 4), "dd/mm/yyyy"),
        (datetime.timedelta(hours=30), "[hh]:mm"),
    ]
    sheet = sheet_of(["text", *(f"c{i}" for i in range(1, len(cells)))], [value for value, _ in cells])
    for cell, (_, number_format) in zip(sheet[2], cells, strict=True):
        cell.number_format = number_format
    row = load_workbook(predicted(saved(sheet, tmp_path), "out.xlsx")).active[2][: len(cells)]
    assert [(cell.value, cell.number_format) for cell in row] == cells
    assert "".join(cell.data_type for cell in row) == "snnnnsbendd"


def test_plain_cells_are_written_as_they_are(tmp_path):
    cells = [" a <b> & c\n", None, 0, 1e-7, True, "", "=1", 10**15, float("nan"), "a\x01", np.float64(0.5)]
    write_xlsx([(cells, False)], {}, tmp_path / "a.xlsx")
    (row,) = load_workbook(tmp_path / "a.xlsx").active.values
    assert repr(row) == repr((*cells[:5], None, "=1", str(10**15), None, "a ", 0.5))


def test_what_is_hidden_stays_hidden(tmp_path):
    sheet = sheet_of(["Export"], ["name", "born", "text"], ["Ann", 1950, "fever"], ["Bo", 1960, "cough"])
    sheet.column_dimensions.group("A", "B", hidden=True)
    sheet.column_dimensions["C"].width = 70
    sheet.row_dimensions[4].hidden = True
    path = saved(sheet, tmp_path)
    out = load_workbook(predicted(path, "out.xlsx")).active
    assert [out.column_dimensions[letter].hidden for letter in "ABCD"] == [True, True, False, False]
    assert [out.row_dimensions[number].hidden for number in (1, 2, 3)] == [False, False, True]
    assert (out["A3"].value, out.column_dimensions["C"].width) == ("Bo", 70)
    assert predicted(path, "out.csv").read_text("utf-8-sig").split()[:2] == [
        "text,id,label,score",
        "fever,1,a,0.5",
    ]


def test_a_hidden_column_is_not_guessed_to_be_the_labels(tmp_path):
    sheet = sheet_of(["name", "text"], ["Ann", "fever"], ["Bo", "cough"])
    sheet.column_dimensions["A"].hidden = True
    with pytest.raises(MedclsError, match="--label-column"):
        read_labelled(saved(sheet, tmp_path))


def test_rows_wait_only_in_the_folder_of_the_output(tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere))

    def rows():
        yield ["private"], False
        assert not list(elsewhere.iterdir())

    write_xlsx(rows(), {}, tmp_path / "a.xlsx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.xlsx", "elsewhere"]
