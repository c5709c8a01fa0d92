import csv
import json
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import medcls
from medcls import Classifier, MedclsError
from medcls.data import Document
from medcls.export import export_model
from medcls.fitting.suspects import find_suspects
from medcls.targets import Calibration, Scores, make_target

CUES = {"heart": "心", "lung": "肺", "skin": "疹"}
TARGET = make_target(list("abc"), several_labels=True)


@pytest.fixture(scope="module")
def symptoms():
    draw = random.Random(0)
    labels = [[label for label in CUES if draw.random() < 0.4] for _ in range(200)]
    words = ([*draw.choices("头痛发热孩子老人今天", k=5), *map(CUES.get, own)] for own in labels)
    return ["".join(draw.sample(own, len(own))) for own in words], labels


@pytest.fixture(scope="module")
def run(symptoms, checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("several")
    with (folder / "train.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("text", "label"), *((t, ";".join(own) or "-") for t, own in zip(*symptoms, strict=True))]
        )
    settings = {"backbone": checkpoint(), "train.epochs": 20, "train.lr": 3e-3, "data.holdout": 0.3}
    medcls.run("own_data", settings | {"data.train": folder / "train.csv", "out": folder / "run"})
    return folder / "run"


def drawn(count):
    draw = np.random.default_rng(0)
    logits = draw.normal([-3, -1, 0], 2, (count, 3))
    return logits, (draw.logistic(size=logits.shape) < logits).astype(np.int8)


def test_scores_equal_scikit_learns_and_lie_in_their_intervals():
    logits, truth = drawn(300)
    answers = TARGET.answer(Scores.of(logits), Calibration())
    found, bounds = TARGET.measure(truth, answers), TARGET.intervals(truth, answers, np.arange(300))
    for average in ("micro", "macro", "weighted"):
        assert found[f"{average}_f1"] == pytest.approx(f1_score(truth, logits > 0, average=average))
    assert found["accuracy"] == ((logits > 0) == truth).all(1).mean()
    assert all(bounds[name][0] < found[name] < bounds[name][1] for name in TARGET.headlines)
    assert 0.05 < np.ptp(bounds["micro_f1"]) < 0.15


def test_the_loss_is_binary_cross_entropy():
    from medcls.compute import paddle

    logits, truth = drawn(50)
    tensors = map(paddle.to_tensor, [logits.astype(np.float32), *TARGET.loss_inputs(truth, None)])
    expected = log_loss(truth.ravel(), 1 / (1 + np.exp(-logits.ravel())), normalize=False)
    assert float(TARGET.loss(*tensors).sum()) == pytest.approx(expected, rel=1e-4)


def test_calibration_undoes_each_labels_offset_and_finds_a_better_threshold():
    logits, truth = drawn(8000)
    skewed = Scores.of(3 * logits + [6, 0, -3])
    fitted = TARGET.calibrate(skewed.values[:4000], truth[:4000])
    assert fitted.temperature == pytest.approx(3, rel=0.1)
    assert fitted.offsets == pytest.approx([-2, 0, 1], abs=0.25)
    chosen = TARGET.answer(skewed, fitted).chosen
    assert f1_score(truth[4000:], chosen[4000:], average="micro") > f1_score(
        truth[4000:], logits[4000:] > 0, average="micro"
    )


@pytest.mark.parametrize("head", ["mts", "mlm", "linear", "tfidf"])
def test_each_head_learns_from_a_list_of_lists(checkpoint, symptoms, head):
    texts, labels = symptoms
    model = Classifier(checkpoint(), head=head, epochs=20, lr=3e-3, settings={"data.calibration": 0})
    assert model.fit(texts[:150], labels[:150]).score(texts[150:], labels[150:]) > 0.85
    assert list(map(sorted, model.predict(["头痛心发热疹今", "头痛发热今", ""]))) == [
        ["heart", "skin"],
        [],
        [],
    ]


def test_a_matrix_of_labels_comes_back_as_one(symptoms):
    matrix = MultiLabelBinarizer().fit_transform(symptoms[1])
    assert (
        cross_val_score(Classifier(head="tfidf"), symptoms[0], matrix, cv=2, scoring="f1_micro").min() > 0.9
    )


def test_a_matrix_keeps_its_order_and_may_have_blank_rows(symptoms):
    texts, names = symptoms[0], ["skin", "heart", "never", "lung"]
    table = pd.DataFrame([[float(name in own) for name in names] for own in symptoms[1]], columns=names)
    table.iloc[0] = np.nan
    model = Classifier(head="tfidf").fit(texts, table)
    assert model.classes_.tolist() == names and model.predict_proba(["头痛疹今天发"]).round().tolist() == [
        [1, 0, 0, 0]
    ]
    assert model.score(texts, table.to_numpy()) == model.score(texts, table) > 0.9
    table.iloc[1, 0] = np.nan
    with pytest.raises(MedclsError, match=r"labels\[1\] is partly blank"):
        model.fit(texts, table)


def test_columns_with_a_matrix_are_not_taken_for_abstracts(symptoms):
    pairs, matrix = (
        [[text, "今天"] for text in symptoms[0]],
        MultiLabelBinarizer().fit_transform(symptoms[1])[:, :2],
    )
    assert Classifier(head="tfidf").fit(np.array(pairs), matrix).score(np.array(pairs), matrix) > 0.9
    with pytest.raises(MedclsError, match="give a DataFrame"):
        Classifier(head="tfidf").fit(pairs, matrix)


def test_fit_splits_joined_labels_as_a_run_does(symptoms):
    joined = [";".join(own) or "-" for own in symptoms[1]]
    model = Classifier(head="tfidf").fit(symptoms[0], joined)
    assert model.classes_.tolist() == list(CUES) and model.score(symptoms[0], joined) > 0.9
    assert len(model.set_params(data__label_separator="none").fit(symptoms[0], joined).classes_) == 8


def test_labels_as_a_spreadsheet_gives_them(symptoms):
    texts, labels = symptoms
    flags = pd.DataFrame([{name: "yes" if name in own else "No" for name in CUES} for own in labels])
    assert Classifier(head="tfidf").fit(texts, flags).classes_.tolist() == list(CUES)
    model = Classifier(head="tfidf").fit(
        ["心", "心肺", "肺", "肺疹", "疹", "疹心"], [1, "1;2", 2, "2;3", 3, "3;1"]
    )
    assert model.classes_.tolist() == ["1", "2", "3"]
    assert model.score(["肺疹"], ["3;2"]) == model.score(["肺疹"], [["2", "3"]])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_run_reports_and_predicts_every_label(run, cli, tmp_path):
    metrics = json.loads((run / "metrics.json").read_bytes())
    assert metrics["micro_f1"] > 0.9 and metrics["baseline"]["macro_f1"] > 0.9
    assert "Micro-F1" in (run / "report.html").read_text(encoding="utf-8")
    (tmp_path / "new.txt").write_text("头痛肺发热心今\n头痛发热今\n", encoding="utf-8")
    both, neither = map(json.loads, cli("predict", run, tmp_path / "new.txt")[1].splitlines())
    assert (sorted(both["labels"]), neither["labels"], list(both["scores"])) == (
        ["heart", "lung"],
        [],
        list(CUES),
    )
    assert cli("predict", run, tmp_path / "new.txt", "-o", tmp_path / "page.html")[0] == 0
    assert "No label" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_an_export_keeps_the_thresholds_and_can_teach(run, symptoms, checkpoint, tmp_path):
    export_model(run, tmp_path / "export")
    texts, labels = symptoms
    assert medcls.load(tmp_path / "export").predict(texts) == medcls.load(run).predict(texts)
    student = Classifier(checkpoint(), epochs=20, lr=3e-3, settings={"teacher": tmp_path / "export"})
    assert (
        student.fit(["心", "肺", "疹"], [[label] for label in CUES], unlabelled=texts).score(texts, labels)
        > 0.8
    )


def test_check_finds_a_label_that_was_left_off(symptoms):
    documents = [
        Document("", (t,), tuple(own), several_labels=True) for t, own in zip(*symptoms, strict=True)
    ]
    first = find_suspects([*documents, Document("wrong", ("心今肺",), ("lung",), several_labels=True)])[0]
    assert (first.document.id, first.given, first.suggested) == ("wrong", "not heart", "heart")


@pytest.mark.parametrize("settings", [{"head": "hsln"}, {"prior_correction": 0.5}])
def test_what_needs_one_label_is_refused(symptoms, settings):
    with pytest.raises(MedclsError, match="several labels"):
        Classifier(settings=settings).fit(*symptoms)
