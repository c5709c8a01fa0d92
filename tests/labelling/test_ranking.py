import csv
import json
import random
import tracemalloc
from functools import partial

import pytest
from lxml import html
from openpyxl import load_workbook

import medcls
from medcls.data import Document, Prediction, ranking, read_labelled
from medcls.inference import Model, model

TEXTS = ["an itchy rash", "", "chest pain and a rash", "胸口很疼", "chest pain", "an itchy rash"]
TRAINING = ["chest pain", "pain in the chest", "an itchy rash", "a red rash"]
ORDER = ["5", "3", "1", "6", "2", "4"]  # by heart: equals keep their order, and rows with no answer are last


@pytest.fixture(scope="module")
def classifier():
    return medcls.Classifier(head="tfidf").fit(TRAINING, ["heart", "heart", "skin", "skin"])


@pytest.fixture
def predict(cli, classifier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classifier.save("model")
    rows = (json.dumps({"id": at, "text": text}) for at, text in enumerate(TEXTS, 1))
    (tmp_path / "new.jsonl").write_text("\n".join(rows))
    return partial(cli, "predict", "model", "new.jsonl")


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_records_come_in_order_of_the_labels_probability(predict, classifier):
    code, out, said = predict("--rank-by", "Heart")
    ranked = list(map(json.loads, out.splitlines()))
    assert (code, [record["id"] for record in ranked]) == (0, ORDER)
    assert [record.get("rank") for record in ranked] == [1, 2, 3, 4, None, None]
    heart = classifier.predict_proba(TEXTS)[[4, 2, 0, 5], 0]
    assert [record["probabilities"] for record in ranked[:4]] == [{"heart": round(p, 6)} for p in heart]
    assert "can read: 2. They come last" in said
    assert classifier.label(TEXTS, rank_by="heart") == ranked


def test_probabilities_leave_the_order_alone(predict, classifier):
    labelled = list(map(json.loads, predict("--probabilities")[1].splitlines()))
    assert [record["id"] for record in labelled] == list("123456") and "rank" not in labelled[0]
    assert labelled[0]["probabilities"] == pytest.approx(
        {"heart": 1 - labelled[0]["score"], "skin": labelled[0]["score"]}, abs=2e-6
    )
    assert "probabilities" not in labelled[1] | labelled[3]
    assert classifier.label(TEXTS, probabilities=True) == labelled


def test_every_format_is_ranked_and_has_the_probabilities(predict, tmp_path):
    for suffix in ("csv", "xlsx", "html", "ris"):
        assert predict("-o", f"out.{suffix}", "--rank-by", "heart", "--probabilities")[0] == 0
    rows = table(tmp_path / "out.csv")
    added = ["label", "score", "probability_heart", "probability_skin", "rank", "note"]
    assert (list(rows[0]), [row["id"] for row in rows]) == (["id", "text", *added], ORDER)
    sheet = list(load_workbook(tmp_path / "out.xlsx").active.values)
    assert (sheet[1][4], sheet[1][6]) == (float(rows[0]["probability_heart"]), 1)
    first = html.parse(tmp_path / "out.html").find(".//tbody/tr").text_content()
    assert "Rank 1" in first and f"skin: {float(rows[0]['probability_skin']):.3f}" in first
    note = "; ".join(f"{name} = {rows[0][name]}" for name in added[:-1])
    assert f"ID  - 5\nN1  - medcls: {note}\nER" in (tmp_path / "out.ris").read_text("utf-8").split("TY")[1]


def test_the_added_columns_are_not_taken_for_labels_or_ids(predict, tmp_path):
    (tmp_path / "new.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in TRAINING))
    predict("-o", "out.csv", "--rank-by", "heart", "--probabilities")
    with pytest.raises(medcls.MedclsError, match="medcls's own predictions"):
        read_labelled(tmp_path / "out.csv")


def test_several_labels_get_a_column_each(cli, tmp_path):
    labels = [["heart"], ["heart", "pain"], ["skin"], ["skin", "pain"]]
    medcls.Classifier(head="tfidf").fit(TRAINING, labels).save(tmp_path / "model")
    (source := tmp_path / "new.txt").write_text("chest pain\nan itchy rash\n")
    cli("predict", tmp_path / "model", source, "-o", tmp_path / "o.csv", "--rank-by=skin", "--probabilities")
    first, second = table(tmp_path / "o.csv")
    assert (first["text"], second["rank"]) == ("an itchy rash", "2") and first["labels"].startswith("skin")
    assert float(first["probability_heart"]) < float(second["probability_heart"])


def test_an_abstract_ranks_as_its_likeliest_sentence():
    train = [["We asked why.", "Fever fell."], ["We asked how.", "Pain fell."]]
    roles = medcls.Classifier(head="tfidf").fit(train, [["AIM", "RESULT"]] * 2)
    ranked = roles.label([["We asked why."], None, ["We asked how.", "Fever fell."]], rank_by="result")
    assert [(record["id"], record.get("rank")) for record in ranked] == [("3", 1), ("1", 2), ("2", None)]
    assert [part["probabilities"]["RESULT"] > 0.5 for part in ranked[0]["sentences"]] == [False, True]


def test_numeric_labels_can_be_ranked_by():
    numbered = medcls.Classifier(head="tfidf").fit(TRAINING, [1, 1, 0, 0])
    assert numbered.label(["chest pain", "a rash"], rank_by=0)[0]["text"] == "a rash"


def test_an_unknown_label_is_refused_before_any_work(predict, tmp_path):
    code, _, said = predict("-o", "out.csv", "--rank-by", "lung")
    assert code == 2 and "no label 'lung'" in said and "heart, skin" in said
    assert not list(tmp_path.glob("*out.csv*"))


def test_a_stopped_ranking_resumes(predict, tmp_path, monkeypatch):
    asked, real = [], Model.answers

    def answers(self, documents):
        asked.append(documents[0].id)
        if asked == ["1", "3", "5"]:
            raise KeyboardInterrupt
        return real(self, documents)

    monkeypatch.setattr(model, "SEGMENTS_AT_ONCE", 2)
    monkeypatch.setattr(Model, "answers", answers)
    assert [predict("-o", "out.jsonl", "--rank-by", "heart")[0] for _ in range(2)] == [130, 0]
    assert asked == ["1", "3", "5", "5"]
    assert [record["id"] for record in records(tmp_path / "out.jsonl")] == ORDER


def test_a_folders_output_is_not_mistaken_for_one_in_another_order(predict, tmp_path):
    options = [["--rank-by=heart"], ["--rank-by=HEART"], ["--rank-by=skin"], ["--probabilities"], []]
    assert [predict("-o", "out", *option)[0] for option in options] == [0, 0, 2, 2, 2]
    assert [record["id"] for record in records(tmp_path / "out/new.jsonl.jsonl")] == ORDER


def test_a_long_list_is_merged_from_disk_in_flat_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(ranking, "BATCH_BYTES", 500_000)
    chances = random.Random(0).choices([0.1, 0.5, 0.9], k=500)
    predictions = (
        Prediction(Document(str(at), ("x" * 20_000,)), ("a",), (chance,), probabilities=[{"a": chance}])
        for at, chance in enumerate(chances)
    )
    tracemalloc.start()
    order = [int(prediction.document.id) for prediction in ranking.ranked(predictions, "a", tmp_path)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert order == sorted(range(500), key=lambda at: -chances[at])
    assert peak < 3_000_000 and not list(tmp_path.iterdir())  # the records take 10 MB
