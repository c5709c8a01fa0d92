import csv
import io
import json
from dataclasses import replace

import pytest
from openpyxl import load_workbook

from medcls.data import (
    Document,
    Prediction,
    ReadOptions,
    as_record,
    read,
    read_labelled,
    write_predictions,
    write_submission,
)
from medcls.errors import MedclsError

QUERY = Prediction(Document("s1", ("头痛",), columns={"id": "s1", "query": " 头痛"}), ("a",), (0.5,))
EMPTY = Prediction(Document("2", ()), (), ())
ABSTRACT = Prediction(
    Document("9", ("We did.", "It fell."), is_abstract=True, title="T", pmid="9", headings=("", "RESULTS")),
    ("M", "R"),
    (0.5, 0.25),
)


def table(path):
    if path.suffix == ".xlsx":
        rows = load_workbook(path).active.values
        return [["" if value is None else str(value) for value in row] for row in rows]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


def test_stdout_is_json_lines(capsysbinary):
    write_predictions([QUERY, EMPTY], None)
    assert capsysbinary.readouterr().out.decode().splitlines() == [
        '{"id": "s1", "text": "头痛", "label": "a", "score": 0.5}',
        '{"id": "2", "text": "", "label": null, "score": null}',
    ]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_own_output_reads_back(tmp_path, name):
    write_predictions([ABSTRACT], tmp_path / name)
    (document,) = read_labelled(tmp_path / name, ReadOptions(label_column="label"))
    assert as_record(Prediction(document, document.labels, ABSTRACT.scores)) == as_record(ABSTRACT)
    assert (document.title, document.headings) == ("T", ("", "RESULTS"))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_tables_keep_the_columns_of_every_input(tmp_path, name):
    other = Document("007", ("咳",), columns={"id": "007", "主诉": "咳", "Label": "gold"})
    write_predictions([QUERY, replace(QUERY, document=other)], tmp_path / name)
    assert table(tmp_path / name) == [
        ["id", "query", "主诉", "Label", "predicted_label", "score"],
        ["s1", " 头痛", "", "", "a", "0.5"],
        ["007", "", "咳", "gold", "a", "0.5"],
    ]


def test_abstracts_get_a_row_a_sentence(tmp_path):
    write_predictions(
        [ABSTRACT, Prediction(Document("10", (), is_abstract=True), (), ())], tmp_path / "a.csv"
    )
    assert table(tmp_path / "a.csv") == [
        ["id", "title", "pmid", "sentence_number", "heading", "sentence", "label", "score"],
        ["9", "T", "9", "1", "", "We did.", "M", "0.5"],
        ["9", "T", "9", "2", "RESULTS", "It fell.", "R", "0.25"],
        ["10", "", "", "", "", "", "", ""],
    ]


def test_formulas_stay_text(tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "-5"]
    predictions = [Prediction(Document("1", (text,)), ("a",), (1.0,)) for text in texts]
    write_predictions(predictions, tmp_path / "a.csv")
    write_predictions(predictions, tmp_path / "a.xlsx")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert [row[1] for row in table(tmp_path / "a.csv")[1:]] == ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "-5"]
    assert [document.segments[0] for document in read(tmp_path / "a.xlsx")] == texts


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(MedclsError, match="does not fit xlsx"):
        write_predictions([Prediction(Document("1", ("a" * 40_000,)), ("a",), (1.0,))], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_unknown_suffix_is_refused_before_any_work(tmp_path):
    predictions = iter([QUERY])
    with pytest.raises(MedclsError, match=r"\.jsonl"):
        write_predictions(predictions, tmp_path / "a.doc")
    assert next(predictions) is QUERY


def test_the_submission_is_the_test_file_with_labels(tmp_path):
    write_submission([QUERY], tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_bytes()) == [{"id": "s1", "query": " 头痛", "label": "a"}]


def test_the_first_answer_reaches_stdout_before_the_second_is_made(monkeypatch):
    pipe = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BufferedWriter(pipe)))

    def predictions():
        yield QUERY
        assert json.loads(pipe.getvalue()) == as_record(QUERY)
        yield EMPTY

    write_predictions(predictions(), None)
    assert len(pipe.getvalue().splitlines()) == 2


PAIR = Document("1", ("a\nb",), fields={"text": "a", "text_b": "b"})
SEVERAL = Prediction(PAIR, ("y", "x"), (0.9, 0.6), ("cut",), {"x": 0.6, "y": 0.9, "z": 0.1234567})


def test_several_labels_and_texts_in_json(tmp_path):
    assert as_record(SEVERAL) == {
        "id": "1",
        "text": "a\nb",
        "fields": {"text": "a", "text_b": "b"},
        "labels": ["y", "x"],
        "scores": {"x": 0.6, "y": 0.9, "z": 0.123457},
        "note": "cut",
    }
    write_predictions([SEVERAL], path := tmp_path / "a.jsonl")
    for familiar, fields in [
        (None, PAIR.fields),
        ({"text_column": ["text", "text_b"]}, PAIR.fields),
        ({}, {}),
    ]:
        (document,) = read(path, ReadOptions(familiar=familiar))
        assert (document.segments, document.fields) == (PAIR.segments, fields)


def test_several_labels_and_texts_in_a_table(tmp_path):
    none = Prediction(PAIR, (), (), (), {"x": 0.1})
    write_predictions([SEVERAL, none, Prediction(PAIR, (), (), ("unreadable",), {})], tmp_path / "a.csv")
    assert table(tmp_path / "a.csv") == [
        ["id", "text", "text_b", "labels", "scores", "note"],
        ["1", "a", "b", "y|x", "0.9|0.6", "cut"],
        ["1", "a", "b", "-", "", ""],
        ["1", "a", "b", "", "", "unreadable"],
    ]


def test_notes_and_missing_labels(tmp_path):
    sentences = as_record(replace(ABSTRACT, labels=(None, "R"), scores=(None, 1), notes=("unreadable", "")))
    assert sentences["sentences"][0] == {
        "text": "We did.",
        "label": None,
        "score": None,
        "note": "unreadable",
    }
    assert "note" not in sentences["sentences"][1]
    document = Document("1", ("a",), columns={"id": "1", "text": "a", "Note": "mine"})
    write_predictions([Prediction(document, (None,), (None,), ("unreadable",))], tmp_path / "a.csv")
    assert table(tmp_path / "a.csv") == [
        ["id", "text", "Note", "label", "score", "medcls_note"],
        ["1", "a", "mine", "", "", "unreadable"],
    ]


def test_a_reference_keeps_its_title_and_authors(tmp_path):
    document = Document("1", ("It fell.",), title="Pain", doi="10.1/x", columns={"authors": "Doe J"})
    write_predictions([Prediction(document, ("a",), (0.5,))], tmp_path / "a.csv")
    assert table(tmp_path / "a.csv") == [
        ["authors", "id", "text", "title", "doi", "label", "score"],
        ["Doe J", "1", "It fell.", "Pain", "10.1/x", "a", "0.5"],
    ]


def test_an_abstract_is_read_clean_and_written_as_it_came(save):
    cell = "<p>Pain <i>fell</i>.</p> © 2020 Example Ltd. All rights reserved."
    (document,) = read(path := save("a.csv", f"id,title,abstract\n1,Pain,{cell}\n"))
    assert document.segments == ("Pain fell.",)
    write_predictions([Prediction(document, ("a",), (0.5,))], path)
    assert table(path) == [["id", "title", "abstract", "label", "score"], ["1", "Pain", cell, "a", "0.5"]]
