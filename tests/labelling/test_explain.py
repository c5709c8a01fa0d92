import csv
import json
from functools import partial

import pytest
from lxml import html

import medcls
from medcls.data.own_output import own_output
from medcls.inference import model
from medcls.labelling import stream

TRAINING = ["chest pain", "pain in the chest", "an itchy rash", "a red rash"]
TEXTS = ["my chest", "a rash", "chest " * 5001]


@pytest.fixture
def predict(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    medcls.Classifier(head="tfidf").fit(TRAINING, ["heart", "heart", "skin", "skin"]).save("model")
    (tmp_path / "new.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in TEXTS))
    return partial(cli, "predict", "model", "new.jsonl")


def test_the_command_and_the_library_explain_alike(predict):
    _, out, said = predict("--explain")
    records = list(map(json.loads, out.splitlines()))
    assert records == medcls.load("model").label(TEXTS, explain=True)
    assert (records[0]["explanation"][0]["word"], records[2]["explanation"]) == ("chest", None)
    assert "1 records are too long to explain" in said


def test_a_table_has_a_column_that_medcls_knows_for_its_own(predict, tmp_path):
    predict("--explain", "-o", "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["explanation"].startswith("chest +") and "too long" in rows[2]["explanation"]
    assert "explanation" in own_output(rows, list(rows[0])).columns
    assert "explanation" not in own_output(rows, ["explanation", "text", "label", "score"]).columns


def test_a_stopped_job_recalls_its_explanations(predict, tmp_path, monkeypatch):
    asked, real = [], stream.explained

    def explained(loaded, prediction):
        asked.append(prediction.document.id)
        if asked == ["1", "2", "3"]:
            raise KeyboardInterrupt
        return real(loaded, prediction)

    monkeypatch.setattr(model, "SEGMENTS_AT_FIRST", 1)
    monkeypatch.setattr(stream, "explained", explained)
    assert [predict("--explain", "-o", "out.html")[0] for _ in range(2)] == [130, 0]
    assert asked == ["1", "2", "3", "3"]
    assert {"chest", "rash"} <= set(html.parse(tmp_path / "out.html").xpath("//td/mark/text()"))


def test_a_folders_output_is_not_mistaken_for_an_explained_one(predict):
    assert [predict("-o", "out", *option)[0] for option in ([], ["--explain"])] == [0, 2]
