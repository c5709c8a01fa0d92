"""Files from fastText and Label Studio, and tables in HTML."""

import io
import json
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data import read, read_labelled
from medcls.data.fasttext import fasttext_rows
from medcls.data.html_table import html_grid
from medcls.data.label_studio import label_studio_rows
from medcls.errors import MedclsError


def labelled(path):
    return [(*document.segments, *document.labels) for document in read_labelled(path)]


def test_fasttext(save):
    path = save("a.train", "__label__lung A cough, dry\n\n__label__skin , A rash\nAn itch\t__label__skin\n")
    assert labelled(path) == [("A cough, dry", "lung"), ("A rash", "skin"), ("An itch", "skin")]
    rows = fasttext_rows(["__label__a __label__b Both", "None"], "a")
    assert [row for _, row in rows] == [{"text": "Both", "label": ["a", "b"]}, {"text": "None", "label": ""}]


def chose(*choices, question="organ", **more):
    return {"result": [{"from_name": question, "value": {"choices": list(choices)}}], **more}


def task(*annotations, **data):
    return {"id": 1, "data": {"text": "A cough", **data}, "annotations": list(annotations)}


def rows(*records):
    return [row for _, row in label_studio_rows((f"record {n}", row) for n, row in enumerate(records))]


@pytest.mark.parametrize(
    ("annotations", "label"),
    [
        ([chose("lung")], "lung"),
        ([], None),
        ([chose("skin", was_cancelled=True)], None),
        ([chose("skin", was_cancelled=True), {"result": []}, chose("lung")], "lung"),
        ([chose("lung", "heart"), chose("heart", "lung")], ["heart", "lung"]),
        ([chose("skin"), chose("lung"), chose("lung")], "lung"),
        ([chose("skin"), chose("lung")], None),
        ([chose("skin"), chose("skin"), chose("lung", ground_truth=True)], "lung"),
    ],
)
def test_label_studio_takes_the_annotators_answer(annotations, label):
    record = task(*annotations, label="guess") | {"predictions": [chose("guess")]}
    assert rows(record) == [{"id": 1, "text": "A cough", "data.label": "guess", "label": label}]


def test_label_studio_questions_are_columns():
    [row] = rows(task(chose("lung"), chose("no", question="urgent")))
    assert row == {"id": 1, "text": "A cough", "organ": "lung", "urgent": "no"}


def test_label_studio_files(save):
    assert labelled(save("a.json", json.dumps([task(chose("lung"))]))) == [("A cough", "lung")]
    answers = [(1, "skin"), (1, "lung"), (1, "lung"), (2, {"choices": ["skin"]})]
    short = [
        {"text": f"Text {n}", "id": n, "organ": a, "annotator": 1, "annotation_id": 1} for n, a in answers
    ]
    assert labelled(save("b.json", json.dumps(short))) == [("Text 1", "lung"), ("Text 2", "skin")]


def grid(page):
    return [cells for _, cells in html_grid(io.StringIO(page), "a.xls")]


def test_a_table_in_html(save):
    page = (
        "<html><table><tr><td colspan=2>Export of 2020</table><table><thead><tr><th>label<th>text</thead>"
        "<tr><td rowspan=2>lung<td>A <b>dry</b> cough<tr><td>10<sup>5</sup> &lt; n<tr><td>skin<td>皮疹"
    )
    assert labelled(save("a.xls", page)) == [("A dry cough", "lung"), ("10^5 < n", "lung"), ("皮疹", "skin")]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<html><p>Please sign in.", "no table"),
        ("<table><tr><td>text<tr><td>a</table><table><tr><td>notes</table>", "row 3: a second table"),
        ("<table><tr><td><table><tr><td>text</table></table>", "a table within a table"),
    ],
)
def test_other_pages_are_refused(save, page, message):
    with pytest.raises(MedclsError, match=message):
        list(read(save("a.xls", page)))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text('a<>&"; 疹').map(str.strip), min_size=1), min_size=1))
def test_cells_come_back(table):
    page = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in table)
    assert grid(f"<table>{page}</table>") == table
