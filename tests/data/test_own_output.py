"""medcls does not learn from its own predictions unless it is told to."""

import csv
import json

import pytest

from medcls.data import Document, Prediction, ReadOptions, read, read_labelled, write_predictions
from medcls.errors import MedclsError

TRUTH = ["heart", "lung", "skin"] * 3
SHEET = "text,sex\n" + "".join(f"complaint {i},{'MF'[i % 2]}\n" for i in range(len(TRUTH)))
ASKS = r"own predictions.*data\.label_column="


def predict(source, name, score=0.812345, several=False):
    scores = {"heart": score, "lung": 0.1} if several else None
    predictions = [Prediction(document, ("heart",), (score,), ("cut",), scores) for document in read(source)]
    write_predictions(predictions, source.with_name(name))
    return source.with_name(name)


def fill(path, column, values):
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({**rows[0], column: ""}))
        writer.writeheader()
        writer.writerows({**row, column: value} for row, value in zip(rows, values, strict=True))
    return path


def labels(path, **options):
    return ["".join(document.labels) for document in read_labelled(path, ReadOptions(**options))]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])
@pytest.mark.parametrize(("several", "column"), [(False, "label"), (True, "labels")])
def test_predictions_alone_are_labels_only_when_named(save, name, several, column):
    path = predict(save("new.csv", SHEET), name, several=several)
    for familiar in (None, {"label_column": column}):
        with pytest.raises(MedclsError, match=ASKS + column):
            labels(path, familiar=familiar)
    assert labels(path, label_column=column) == ["heart"] * 9


@pytest.mark.parametrize("column", ["doctor", "科室", "Label"])
@pytest.mark.parametrize("score", [0.812345, 0.81, 1.0])
def test_the_column_that_a_person_added_is_used_round_after_round(save, column, score):
    path = fill(predict(save("new.csv", SHEET), "a.csv", score), column, TRUTH)
    for name in ("b.csv", "c.xlsx", "d.csv"):
        assert labels(path) == TRUTH
        path = predict(path, name, score)


@pytest.mark.parametrize("column", ["doctor", "label"])
def test_a_column_that_was_there_before_is_used_once_it_is_filled(save, column):
    path = predict(fill(save("new.csv", SHEET), column, [""] * 9), "a.csv")
    with pytest.raises(MedclsError, match=ASKS):
        labels(path)
    assert labels(fill(path, column, [*TRUTH[:2], *[""] * 7]))[:3] == ["heart", "lung", ""]


def test_two_people_or_a_verdict_are_asked_about(save):
    path = fill(predict(save("new.csv", SHEET), "a.csv"), "correct", ["yes", "no", "no"] * 3)
    with pytest.raises(MedclsError, match="--label-column"):
        labels(path)
    with pytest.raises(MedclsError, match="--label-column"):
        labels(fill(fill(path, "Ann", TRUTH), "Bo", TRUTH))


@pytest.mark.parametrize("scores", [range(9), [0.5, 0.75, 0.9] * 3, [1 / 3] * 9, ["high"] * 9, [""] * 9])
def test_an_unrelated_score_changes_nothing(save, scores):
    assert labels(fill(fill(save("a.csv", SHEET), "label", TRUTH), "score", scores)) == TRUTH


def test_predicted_sentences(tmp_path):
    abstract = Document("1", ("We did.", "It fell."), is_abstract=True)
    write_predictions([Prediction(abstract, ("M", "M"), (0.5, 0.5))], path := tmp_path / "a.jsonl")
    with pytest.raises(MedclsError, match=ASKS + "label"):
        labels(path)
    assert labels(path, label_column="label") == ["MM"]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"labels": ["M", "R"]}))
    assert labels(path) == ["MR"]
