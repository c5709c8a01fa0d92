"""The loop of labelling: train on a half-labelled table, fill in review.xlsx, and train on that."""

import csv
import json
import shutil
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest
from openpyxl import Workbook, load_workbook

import medcls
from medcls import Classifier, MedclsError, review
from medcls.data import Document
from medcls.models import prompt_network
from medcls.runs import folder as run_folder
from medcls.runs import running
from medcls.runs.scoring import summary
from medcls.targets import Calibration, Scores, make_target

LABELLED, WRONG = 60, 4


@pytest.fixture(scope="module")
def rows(queries):
    """(text, true label, given label). Row WRONG has another's label."""
    unique = list(dict(zip(*queries, strict=True)).items())
    given = [label if at < LABELLED else "" for at, (_, label) in enumerate(unique)]
    given[WRONG] = next(label for label in given if label != given[WRONG])
    return [(*row, own) for row, own in zip(unique, given, strict=True)]


def write(path, header, cells):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *cells])
    return path


@pytest.fixture(scope="module")
def sheet(tmp_path_factory, rows):
    cells = [(f"=A{at}", text, given) for at, (text, _, given) in enumerate(rows)] + [("no text", "", "")]
    return write(tmp_path_factory.mktemp("sheet") / "clinic.csv", ("备注", "text", "label"), cells)


def train(file, out, overwrite=False, **settings):
    return medcls.run(
        "own_data", {"head": "tfidf", "data.train": file, "out": out, **settings}, overwrite=overwrite
    )


@pytest.fixture(scope="module")
def first(tmp_path_factory, sheet):
    train(sheet, out := tmp_path_factory.mktemp("first") / "run")
    return out


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first, tmp_path / "run")


def read(folder):
    header, *cells = load_workbook(folder / "review.xlsx").active.values
    return [dict(zip(header, row, strict=True)) for row in cells]


def fill_in(folder, rows, count):
    truth, book = {text: label for text, label, _ in rows}, load_workbook(folder / "review.xlsx")
    blanks = [
        (text, label) for _, text, label, *_ in book.active.iter_rows(2) if text.value and not label.value
    ]
    for text, label in blanks[:count]:
        label.value = truth[text.value]
    book.save(folder / "review.xlsx")


def test_the_sheet_has_every_row_and_column_with_the_mistake_first(first, rows):
    found = read(first)
    assert list(found[0]) == [
        *("备注", "text", "label", "medcls_guess_label", "medcls_probability", "medcls_reason", "medcls_row")
    ]
    in_order = sorted(found, key=lambda row: row["medcls_row"])
    assert [(row["text"], row["label"] or "") for row in in_order[:-1]] == [
        (text, given) for text, _, given in rows
    ]
    assert (in_order[0]["备注"], in_order[-1]["备注"]) == ("=A0", "no text")
    assert found[0]["medcls_row"] == WRONG + 1
    assert found[0]["medcls_reason"] == f"Probable mistake: the model would say {rows[WRONG][1]}"
    blanks = [row for row in found[:5] if not row["label"]]
    assert blanks and all(row["medcls_reason"].startswith("Worth labelling") for row in blanks)
    assert all(row["medcls_guess_label"] and 0 < row["medcls_probability"] <= 1 for row in in_order[:-1])

    book = load_workbook(first / "review.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    assert "C2" in rule.sqref and rule.formula1 == "medcls_labels!$A$1:$A$3" and not rule.showErrorMessage
    assert [name for (name,) in book["medcls_labels"].values] == sorted({label for _, label, _ in rows})
    assert book.active["A2"].data_type == "s"


def test_a_second_round_learns_only_the_persons_labels_and_loses_nothing(out, rows):
    fill_in(out, rows, 10)
    edited = (out / "review.xlsx").read_bytes()
    (out / "notes.txt").write_text("mine")
    with pytest.raises(MedclsError, match="add --overwrite"):
        train(out / "review.xlsx", out)
    metrics = train(out / "review.xlsx", out, overwrite=True)
    assert (metrics["count"], metrics["earlier"]["count"]) == (LABELLED + 10, LABELLED)
    assert f"Since the earlier run, on the {LABELLED} that both scored: accuracy" in summary(metrics)
    assert "understate" in summary(metrics)
    assert (out / "edited/review-1.xlsx").read_bytes() == edited and (out / "notes.txt").exists()
    assert not (out / ".next").exists() and json.loads((out / "metrics.json").read_bytes()) == metrics
    found = read(out)
    assert len(found[0]) == 7 and sorted(row["medcls_row"] for row in found) == list(range(1, len(rows) + 2))
    again = next(row for row in found if row["medcls_row"] == WRONG + 1)
    assert again["medcls_reason"].startswith("Still disputed") and again is not found[0]

    train(out / "review.xlsx", out, overwrite=True)  # an unedited sheet is not kept
    assert len(list((out / "edited").iterdir())) == 1


def test_the_movement_is_against_todays_labels(out, rows, tmp_path):
    swap = {"治疗方案": "医疗费用", "医疗费用": "治疗方案"}
    cells = [(text, swap.get(label, label)) for text, label, _ in rows[:LABELLED]]
    moved = train(write(tmp_path / "new.csv", ("text", "label"), cells), out, overwrite=True)["earlier"]
    accuracy = moved["scores"]["accuracy"]
    assert accuracy["against"] < 0.5 and accuracy["model"] > 0.9 and accuracy["interval"][0] > 0


def test_labels_in_the_sheet_outlive_a_run_on_another_file(out, rows, sheet):
    fill_in(out, rows, 3)
    edited = (out / "review.xlsx").read_bytes()
    train(sheet, out, overwrite=True)
    assert (out / "edited/review-1.xlsx").read_bytes() == edited


def interrupt(*arguments):
    raise KeyboardInterrupt


@pytest.mark.parametrize("module, name", [(running, "write_results"), (run_folder, "_move_in")])
def test_a_stopped_replacement_is_taken_up(out, first, rows, monkeypatch, module, name):
    fill_in(out, rows, 10)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, name, interrupt)
        train(out / "review.xlsx", out, overwrite=True)
    if module is running:
        assert (out / "metrics.json").read_bytes() == (first / "metrics.json").read_bytes()
        assert medcls.load(out).predict(["吃药"]).tolist() == ["治疗方案"]
    assert train(out / "review.xlsx", out, overwrite=True)["count"] == LABELLED + 10


def test_overwrite_leaves_a_folder_that_is_no_run(sheet, tmp_path):
    (tmp_path / "model").write_text("mine")
    with pytest.raises(MedclsError, match="not by a run"):
        train(sheet, tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_codes_dates_and_a_second_column_of_labels_survive(rows, tmp_path):
    codes, book = {"治疗方案": "01", "医疗费用": "02", "就医建议": "03", "": None}, Workbook()
    book.active.title = "2026"
    book.active.append(["seen", "主诉", "first", "second"])
    for text, label, given in rows:
        book.active.append([datetime(2026, 1, 2), text, codes[given], codes[label]])
    book.save(tmp_path / "clinic.xlsx")
    train(
        tmp_path / "clinic.xlsx",
        out := tmp_path / "run",
        **{"data.label_column": "first", "data.sheet": "2026"},
    )
    assert load_workbook(out / "review.xlsx").active["C3"].number_format == "@"
    assert train(out / "review.xlsx", out, overwrite=True, **{"data.sheet": "2026"})["count"] == LABELLED
    assert {row["seen"] for row in read(out)} == {datetime(2026, 1, 2)}
    assert {row["first"] for row in read(out)} == set(codes.values())


def test_several_labels(rows, tmp_path):
    pairs = pairwise(rows)
    cells = [
        (a + b, "|".join({one, two}) * (at < LABELLED)) for at, ((a, one, _), (b, two, _)) in enumerate(pairs)
    ]
    train(write(tmp_path / "a.csv", ("text", "label"), cells), out := tmp_path / "run")
    assert any("|" in row["medcls_guess_label"] for row in read(out))
    assert train(out / "review.xlsx", out, overwrite=True)["earlier"]["count"] == LABELLED


def test_a_text_too_long_for_a_cell_costs_only_the_sheet(rows, tmp_path, caplog):
    cells = [(text, given) for text, _, given in rows] + [("头" * 40_000, "")]
    assert train(write(tmp_path / "a.csv", ("text", "label"), cells), tmp_path / "run")["count"] == LABELLED
    assert "There is no new review.xlsx" in caplog.text and not (tmp_path / "run/review.xlsx").exists()


def test_a_row_to_be_read_shows_its_whole_text(rows, tmp_path):
    cells = [(text, given) for text, _, given in rows[:LABELLED]] + [("头痛" * 100, "")]
    train(write(tmp_path / "a.csv", ("text", "label"), cells), tmp_path / "run")
    sheet = load_workbook(tmp_path / "run/review.xlsx").active
    (cell,) = (cell for cell in sheet["A"] if len(cell.value) == 200)
    assert cell.alignment.wrap_text and sheet.row_dimensions[cell.row].height > 80


def test_a_long_table_is_scored_in_part(sheet, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(review, "MOST_ROWS", 5)
    assert train(sheet, tmp_path)["review"]["unscored"] == len(rows) - LABELLED - 5
    assert len(read(tmp_path)) == len(rows) + 1


@pytest.mark.parametrize("head", ["probe", "auto"])
def test_a_later_round_encodes_only_new_texts(checkpoint, rows, sheet, tmp_path, monkeypatch, head):
    settings, read_before = (
        {"head": head, "backbone": checkpoint(), "train.epochs": 1, "data.holdout": 0.3},
        [],
    )
    train(sheet, out := tmp_path / "run", **settings)
    fill_in(out, rows, 10)
    book = load_workbook(out / "review.xlsx")
    book.active.append([None, "孩子挂号挂号", "就医建议"])
    book.save(file := tmp_path / "second.xlsx")
    monkeypatch.setattr("medcls.inference.explaining.TimedExplainer.__call__", lambda *_: None)
    embed = prompt_network.embed
    monkeypatch.setattr(
        prompt_network,
        "embed",
        lambda body, inputs, ops: read_before.append(len(inputs.slots)) or embed(body, inputs, ops),
    )
    train(file, out, overwrite=True, **settings)
    assert sum(read_before) == 1

    (out / "encoded/probe_states.zip").write_bytes(b"damaged")
    kept = read(out)
    train(file, out, overwrite=True, **settings)
    assert np.allclose(
        *(
            [row["medcls_probability"] or 0 for row in sorted(found, key=lambda row: row["text"] or "")]
            for found in (kept, read(out))
        ),
        atol=0.02,
    )
    read_before.clear()
    train(file, out, overwrite=True, **settings | {"layers": 1})
    assert sum(read_before) > len(rows)


def test_names_alone_start_the_loop(checkpoint, rows, tmp_path):
    file = write(tmp_path / "a.csv", ("text",), [(text,) for text, *_ in rows])
    settings = {"head": "probe", "backbone": checkpoint(), "labels": ["吃药", "价钱", "挂号"]}
    assert train(file, tmp_path / "run", **settings)["review"]["to_label"] > 10
    assert {row["label"] for row in read(tmp_path / "run")} == {None}


def test_picks_are_doubtful_of_rare_labels_and_varied():
    target = make_target(["a", "b", "c"], abstracts=False, several_labels=False)
    labelled = [Document("", ("x",), (label,)) for label in "a" * 20 + "b" * 20 + "c"]
    texts = {
        "sure of it": [0.98, 0.01, 0.01],
        "common labels": [0.5, 0.49, 0.01],
        "pain in the left knee": [0.5, 0.01, 0.49],
        "Pain in the left knee": [0.5, 0.01, 0.49],
        "an itchy rash": [0.55, 0.01, 0.44],
    }
    answers = target.answer(Scores.of(np.log(list(texts.values()))), Calibration())
    picks = review.worth_labelling(target, labelled, [Document("", (text,)) for text in texts], answers)
    assert list(picks) == [2, 4, 1, 0]
    assert picks[2] == "Worth labelling: it may be a or c; there are few examples of c"


def test_the_classifier_reviews_too(rows):
    texts, labels = [text for text, *_ in rows], [given or None for *_, given in rows]
    found = Classifier(head="tfidf").fit(texts, labels).review([*texts, "", texts[0]], [*labels, None, None])
    assert (found[0]["index"], found[0]["text"]) == (WRONG, texts[WRONG]) and "mistake" in found[0]["reason"]
    assert labels[found[4]["index"]] is None and len(found) == len(rows) + 2
    assert not any(row["reason"] for row in found if row["index"] >= len(rows))


def test_the_run_says_when_more_labels_still_help(checkpoint, rows, tmp_path):
    def advised(cells, name):
        file = write(tmp_path / f"{name}.csv", ("text", "label"), cells)
        return "still helping" in summary(train(file, tmp_path / name, head="probe", backbone=checkpoint()))

    marks = "头痛发热咳嗽腹泻孩子老人"  # each tells its label, and has so few rows that a half often lacks it
    scarce = [
        (mark * (2 + copy) + "今天"[copy % 2], f"K{at % 3}")
        for at, mark in enumerate(marks)
        for copy in range(3)
    ]
    assert advised(scarce, "scarce") and not advised([row[:2] for row in rows], "plenty")


def test_the_sheets_own_order_changes_no_score(out, first):
    metrics = train(out / "review.xlsx", out, overwrite=True)
    assert metrics["ece"] == json.loads((first / "metrics.json").read_bytes())["ece"]


def test_a_sheet_saved_at_the_last_moment_stays(out, rows, monkeypatch):
    write_results = running.write_results
    monkeypatch.setattr(
        running, "write_results", lambda *given: (fill_in(out, rows, 5), write_results(*given))
    )
    train(out / "review.xlsx", out, overwrite=True)
    assert sum(bool(row["label"]) for row in read(out)) == LABELLED + 5


def test_overwrite_never_replaces_its_own_input(out, rows):
    lines = (json.dumps({"text": text, "label": label}) for text, label, _ in rows)
    (out / "predictions.jsonl").write_text("\n".join(lines))
    with pytest.raises(MedclsError, match="Copy it out"):
        train(out / "predictions.jsonl", out, overwrite=True)


def test_guesses_never_become_labels(checkpoint, first, rows, tmp_path):
    cells = [(text, label, 0.712345, "FM"[at % 2]) for at, (text, label, _) in enumerate(rows)]
    file = write(tmp_path / "a.csv", ("text", "medcls_guess_advice", "medcls_probability", "sex"), cells)
    with pytest.raises(MedclsError, match="there is no column 'advice'"):
        train(file, tmp_path / "lost")

    file = write(tmp_path / "b.csv", ("text", "label", "score"), [row[:3] for row in cells])
    train(file, out := tmp_path / "run", head="probe", backbone=checkpoint(), labels=["吃药", "价钱"])
    assert {row["my_label"] for row in read(out)} == {None}
    with pytest.raises(MedclsError, match="'my_label' is empty"):
        train(out / "review.xlsx", out, overwrite=True)
