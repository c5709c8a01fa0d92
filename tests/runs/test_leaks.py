"""Scores that would flatter: each is to come from rows that nothing has seen."""

import csv
import json
import random
import string

import pytest

import medcls
from medcls.data import Document
from medcls.export import export_model
from medcls.families.saved import read_seen
from medcls.fitting.suspects import find_suspects
from medcls.runs.scoring import summary


def nonsense(draw, words):
    return " ".join("".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(words))


def write(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture
def tfidf(tmp_path):
    def run(train, **more):
        return medcls.run("own_data", {"head": "tfidf", "data.train": train, "out": tmp_path / "run"} | more)

    return run


@pytest.fixture
def visits():
    """Coin-toss labels. A patient's three visits share half their words, so they are no near-copies."""
    draw = random.Random(0)
    patients = [(f"P{number}", nonsense(draw, 6), draw.choice(["admit", "home"])) for number in range(100)]
    return [
        (name, f"{habits} {nonsense(draw, 6)}", label) for name, habits, label in patients for _ in range(3)
    ]


@pytest.mark.parametrize("split", [{}, {"data.holdout": 0.5}])
def test_a_patients_rows_stay_together(tfidf, tmp_path, visits, split, caplog):
    caplog.set_level("INFO", "medcls")
    train = write(tmp_path / "visits.csv", ["病案号", "text", "label"], visits)
    metrics = tfidf(train, **split)
    low, high = metrics["intervals"]["accuracy"]
    assert low < 0.5 < high and high - low > 0.17  # as wide as for 100 patients, not for 300 rows
    assert "100 groups by '病案号'" in caplog.text
    assert tfidf(train, **split, **{"data.group_column": "none", "out": tmp_path / "leaky"})["accuracy"] > 0.8


def test_a_stock_phrase_does_not_link_every_patient(tfidf, tmp_path, visits):
    rows = visits + [(name, "follow-up", label) for name, _, label in visits[::3]]
    assert tfidf(write(tmp_path / "visits.csv", ["MRN", "text", "label"], rows))["count"] == 400


def test_near_copies_stay_together(tfidf, tmp_path):
    draw, rows = random.Random(1), []
    for _ in range(100):
        text, label = nonsense(draw, 14), draw.choice("ab")
        rows += [(text, label), (text.upper() + "!", label), (f"{nonsense(draw, 2)} {text[14:]}", label)]
    assert tfidf(write(tmp_path / "copies.csv", ["text", "label"], rows))["accuracy"] < 0.65


def test_evaluate_and_a_test_file_leave_out_trained_texts_and_patients(tfidf, cli, tmp_path, visits):
    header, trained = ["patient_id", "text", "label"], visits[:150:3]
    train = write(tmp_path / "train.csv", header, trained)
    retyped = [("", text.title() + ".", label) for _, text, label in trained[:10]]
    test = write(tmp_path / "test.csv", header, retyped + visits[1:60:3] + visits[150:])
    run = tfidf(train, **{"data.test": test})
    scored = json.loads(cli("evaluate", tmp_path / "run", test, "--json")[1])
    assert (run["count"], run["left_out"]) == (scored["count"], scored["left_out"]) == (150, 30)
    assert scored["accuracy"] == run["accuracy"]
    assert "30 more were left out" in cli("evaluate", tmp_path / "run", test)[1]
    assert json.loads(cli("evaluate", tmp_path / "run", test, "--json", "--keep-seen")[1])["count"] == 180
    code, _, error = cli("evaluate", tmp_path / "run", train)
    assert code == 2 and "50 of 50 records are left out" in error


def test_a_test_file_that_is_all_training_rows_gives_way_to_folds(tfidf, table, tmp_path):
    assert tfidf(table, **{"data.test": table})["split"] == "cross-validation"
    kept = tfidf(table, **{"data.test": table, "data.keep_seen": True, "out": tmp_path / "kept"})
    assert (kept["split"], kept["count"]) == ("test", 120)
    assert "also in the training data" in (tmp_path / "kept" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("teachers_share", "count"), [(0, 0), (0.1, 12)])
def test_a_student_is_scored_only_where_its_teacher_was_not_trained(
    tfidf, checkpoint, table, tmp_path, teachers_share, count
):
    tfidf(table, **{"data.holdout": teachers_share, "seed": 5})
    student = {"backbone": checkpoint(), "teacher": tmp_path / "run", "train.max_steps": 1}
    metrics = medcls.run("own_data", student | {"data.train": table, "out": tmp_path / "student"})
    scored = [
        (tmp_path / name / "predictions.jsonl").read_text("utf-8").splitlines() for name in ("run", "student")
    ]
    teachers, students = ({json.loads(line)["id"] for line in lines} for lines in scored)
    assert students <= teachers and metrics["count"] == count


def test_a_teachers_patients_count_as_seen_by_its_student(tfidf, checkpoint, tmp_path, visits):
    header = ["patient_id", "text", "label"]
    tfidf(write(tmp_path / "first.csv", header, visits[:240:3]))
    student = {
        "backbone": checkpoint(),
        "teacher": tmp_path / "run",
        "train.max_steps": 1,
        "out": tmp_path / "student",
    }
    later = write(tmp_path / "later.csv", header, visits[151::3])  # 30 of the teacher's patients, and 20 new
    assert medcls.run("own_data", student | {"data.train": later, "data.holdout": 0.5})["count"] == 20
    assert read_seen(tmp_path / "student").holds([Document("", ("new",), group="P0")]).all()


def test_a_study_leaves_trained_rows_out_of_its_tests(cli, tmp_path, visits):
    train, test = (write(tmp_path / f"{n}.csv", ["MRN", "text", "label"], visits[:n]) for n in (240, 300))
    study = {
        "settings": {"head": "tfidf", "data.train": str(train)},
        "axes": {"seed": [0]},
        "tests": {"own": {"data.test": str(test)}},
    }
    (tmp_path / "study.yaml").write_text(json.dumps(study | {"metric": "micro_f1"}))
    assert cli("study", tmp_path / "study.yaml", f"out={tmp_path / 'out'}")[0] == 0
    (scored,) = json.loads((tmp_path / "out" / "metrics.json").read_bytes())
    assert (scored["count"], scored["left_out"]) == (60, 240)


def test_a_text_that_gets_no_label_is_not_scored(tfidf, cli, tmp_path, visits):
    tfidf(write(tmp_path / "train.csv", ["text", "label"], [row[1:] for row in visits]))
    test = write(tmp_path / "test.csv", ["text", "label"], [("头痛", "home"), ("pain", "admit")])
    scored = json.loads(cli("evaluate", tmp_path / "run", test, "--json")[1])
    assert (scored["count"], scored["unreadable"]) == (1, 1)


def test_fit_sets_aside_the_share_that_it_is_given(checkpoint, queries):
    model = medcls.Classifier(checkpoint(), epochs=1, settings={"data.calibration": 0.5}).fit(*queries)
    assert model.model_.is_calibrated and len(model.history_["losses"]) == 4


@pytest.fixture
def with_test(checkpoint, queries, tmp_path):
    rows = list(dict.fromkeys(zip(*queries, strict=True)))
    train, test = (
        write(tmp_path / f"{name}.csv", ["text", "label"], part)
        for name, part in [("a", rows[:90]), ("b", rows[90:])]
    )
    quick = {"backbone": checkpoint(), "train.epochs": 8, "train.lr": 3e-3}
    return quick | {"data.train": train, "data.test": test, "out": tmp_path / "run"}


def test_a_run_with_only_a_test_file_is_calibrated_or_says_that_it_is_not(with_test, tmp_path):
    assert medcls.run("own_data", with_test)["calibrated"]
    plain = medcls.run("own_data", with_test | {"data.calibration": 0, "out": tmp_path / "plain"})
    assert "not calibrated" in summary(plain)
    assert "not calibrated" in (tmp_path / "plain" / "report.html").read_text(encoding="utf-8")
    folders = [tmp_path / name / "model" for name in ("run", "plain")]
    assert (
        len({(folder / "model.safetensors").read_bytes() for folder in folders}) == 1
    )  # every row, both times
    assert [medcls.load(folder).model_.calibration.temperature != 1 for folder in folders] == [True, False]


def test_int8_ranges_come_from_training_texts(with_test, tmp_path, queries):
    medcls.run("own_data", with_test | {"data.calibration": 0})
    export_model(tmp_path / "run", tmp_path / "own", int8=True)
    export_model(tmp_path / "run", tmp_path / "given", int8=True, texts=with_test["data.test"])
    test = [Document("", (text,)) for text in list(dict.fromkeys(queries[0]))[90:]]
    assert [read_seen(tmp_path / name).holds(test).sum() for name in ("own", "given")] == [0, len(test) // 4]


def test_fit_alone_does_not_trust_coin_tosses(checkpoint):
    draw = random.Random(0)
    texts, labels = [nonsense(draw, 2) for _ in range(160)], draw.choices(["pain", "fever"], k=160)
    sure = [
        medcls.Classifier(checkpoint(), head="prompt", epochs=25, lr=5e-3, settings=settings)
        .fit(texts[:100], labels[:100])
        .predict_proba(texts[100:])
        .max(1)
        .mean()
        for settings in ({}, {"data.calibration": 0})
    ]
    assert sure[0] < 0.7 and sure[1] > 0.85


def screening(draw):
    """Ten includes in a hundred, which a word in four of them tells apart."""
    texts = [
        f"{nonsense(draw, 12)} trial of {'statins' if number < 4 else 'a drug'}" for number in range(100)
    ]
    return [(text, "include" if number < 10 else "exclude") for number, text in enumerate(texts)]


def test_a_small_hard_class_is_not_called_mislabelled():
    documents = [Document("", (text,), (label,)) for text, label in screening(random.Random(0))]
    assert sum(suspect.given == "include" for suspect in find_suspects(documents)) <= 1


def test_unequal_classes_lead_with_macro_f1_and_name_what_is_missed(tfidf, tmp_path, table):
    said = summary(tfidf(write(tmp_path / "screened.csv", ["text", "label"], screening(random.Random(0)))))
    assert said.startswith("macro_f1") and "Mostly missed: include (" in said
    assert summary(tfidf(table, out=tmp_path / "even")).startswith("accuracy")


def test_blank_labels_are_unlabelled_text(checkpoint, queries, tmp_path, tfidf):
    rows = [
        (text, label if number < 30 else "")
        for number, (text, label) in enumerate(zip(*queries, strict=True))
    ]
    half = write(tmp_path / "half.csv", ["text", "label"], rows)
    assert tfidf(half)["count"] == 30
    quick = {"backbone": checkpoint(), "train.max_steps": 1, "data.folds": 2, "out": tmp_path / "taught"}
    assert medcls.run("own_data", quick | {"data.train": half, "head": "prompt"})["count"] == 30
    assert medcls.load(tmp_path / "taught").model_.manifest.recipe["teaching"]["members"] == 1


def test_there_is_no_baseline_for_texts_that_only_the_backbone_reads(
    checkpoint, table, queries, tmp_path, monkeypatch
):
    monkeypatch.setattr("medcls.inference.scripts.FEWEST_TOKENS", 1)  # as if it were multilingual
    rows = [(f"a headache {number}", label) for number, label in enumerate(queries[1][:6])]
    test = write(tmp_path / "english.csv", ["text", "label"], rows)
    settings = {"backbone": checkpoint(), "head": "probe", "data.train": table, "data.test": test}
    metrics = medcls.run("own_data", settings | {"out": tmp_path / "run"})
    assert metrics["count"] == 6 and metrics["baseline"] is None
