"""What a run says of its ranking and advises, and two runs compared."""

import csv
import json
import random
from functools import partial

import pytest
from lxml import html
from openpyxl import load_workbook

import medcls
from medcls.runs.advice import advice
from medcls.runs.scoring import summary

CUES = {"include": "statins", "exclude": "mice", "unsure": "perhaps"}


def papers(seed, labels):
    draw = random.Random(seed)
    words = partial(draw.choices, ["".join(draw.choices("abcdefg", k=4)) for _ in range(300)], k=4)
    return [(" ".join(words()), " ".join([*words(), CUES[label]]), label) for label in labels]


def write(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("title", "abstract", "label"), *rows])
    return path


TRAIN, TEST = (papers(seed, ["include", "exclude", "exclude"] * 12) for seed in (0, 1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The run `full`, and the model `titles`, which has only the noise to go by and knows one more label."""
    folder = tmp_path_factory.mktemp("screening")
    files = {"data.train": write(folder / "train.csv", TRAIN), "data.test": write(folder / "test.csv", TEST)}
    medcls.run("own_data", files | {"head": "tfidf", "out": folder / "full"})
    titles, _, labels = zip(*TRAIN[:6], *papers(2, ["unsure"]), TEST[0], strict=True)
    weak = medcls.Classifier(head="tfidf").fit(titles, [label.upper() for label in labels])
    weak.model_.manifest.columns["text_column"] = "title"
    weak.save(folder / "titles")
    return folder


@pytest.fixture
def evaluate(cli, folder, monkeypatch):
    monkeypatch.chdir(folder)
    return partial(cli, "evaluate", "full", "test.csv")


def test_two_classes_are_scored_as_a_ranking(folder):
    metrics = json.loads((folder / "full/metrics.json").read_bytes())
    assert (metrics["auc"], metrics["ranking"]["label"], metrics["ranking"]["positives"]) == (
        1,
        "include",
        12,
    )
    assert "Ranking by include: auc 1.0000 (" in summary(metrics) and "the top 33%" in summary(metrics)
    section = html.parse(folder / "full/report.html").find(".//section[@id='ranking']")
    assert "1.000" in section.get_element_by_id("auc").text_content() and section.find(".//svg") is not None
    assert [cell.text for cell in section.findall(".//tbody/tr")[3]] == ["30%", "11", "90%"]


def test_evaluate_ranks_by_the_label_asked_for(evaluate, cli, tmp_path):
    assert json.loads(evaluate("--json", "--rank-by", "Exclude")[1])["ranking"]["positives"] == 24
    one_class = "evaluate", "full", write(tmp_path / "one.csv", TEST[::3])
    code, out, _ = cli(*one_class)
    assert code == 0 and "Ranking" not in out
    assert "rows without it" in cli(*one_class, "--rank-by", "include")[2]


def test_a_comparison_uses_the_rows_that_neither_has_seen(evaluate, tmp_path):
    code, out, _ = evaluate("--against", "titles", "--json", "--changes", tmp_path / "changes.xlsx")
    result = json.loads(out)
    assert (code, result["count"], result["left_out"]) == (0, 35, 1)
    titles, _, labels = zip(*TEST[1:], strict=True)
    answers = medcls.load("titles").predict(titles)
    wrong = [f"row {at + 3}" for at, label in enumerate(labels) if answers[at].lower() != label]
    assert [row["place"].removeprefix("test.csv, ") for row in result["changed"]] == wrong
    assert result["changes"] == {"worse": 0, "better": len(wrong), "neither": 0}
    assert result["scores"]["accuracy"]["difference"] == pytest.approx(len(wrong) / 35)
    header, *rows = load_workbook(tmp_path / "changes.xlsx").active.values
    assert [dict(zip(header, row, strict=True)) for row in rows] == result["changed"]


def test_a_comparison_ends_with_its_verdict(evaluate):
    assert evaluate("--against", "titles")[1].splitlines()[-1].startswith("full is ahead on accuracy")
    same = evaluate("--against", "full")[1]
    assert "\nauc " in same and "No answer changed.\nThese rows do not show that either" in same


def test_mistakes_in_a_comparison(evaluate, tmp_path):
    medcls.Classifier(head="tfidf").fit(["chest pain", "a rash"], ["heart", "skin"]).save(tmp_path / "other")
    for arguments, cause in [
        (["--against", tmp_path / "other"], "no label in common"),
        (["--changes", "changes.csv"], "Add --against"),
        (["--against", "titles", "--changes", "train.csv"], "exists"),
    ]:
        code, out, said = evaluate(*arguments)
        assert (code, out) == (2, "") and cause in said


def test_the_library_compares_as_the_command_does(evaluate):
    texts = ({"title": title, "abstract": abstract} for title, abstract, _ in TEST)
    result = medcls.load("full").compare(medcls.load("full"), texts, [label for *_, label in TEST])
    assert result.items() <= json.loads(evaluate("--against", "full", "--json")[1]).items()


def test_with_several_labels_fewer_mistakes_is_better():
    texts, training = (
        ["chest pain", "a rash"],
        [f"{at} {cue}" for at in range(15) for cue in ("pain", "rash")],
    )
    one, other = (
        medcls.Classifier(head="tfidf").fit([*texts, *training], labels * 16)
        for labels in ([["heart"], ["skin"]], [["skin"], ["heart"]])
    )
    with pytest.raises(medcls.MedclsError, match="keep_seen=True"):
        one.compare(other, texts, [["heart", "skin"], ["skin"]])
    result = one.compare(other, texts, [["heart", "skin"], ["skin"]], keep_seen=True)
    assert [(row["change"], row["model"]) for row in result["changed"]] == [
        ("better", ["skin"]),
        ("neither", ["heart"]),
    ]
    assert result["scores"]["micro_f1"]["difference"] == pytest.approx(0.8 - 0.4)


def scored(baseline=None, recall=0.9, auc=0.8):
    classes = {"to read": {"recall": recall, "support": 10}, "rest": {"recall": 1, "support": 90}}
    scores = {
        "count": 100,
        "macro_f1": 0.6,
        "accuracy": 0.9,
        "auc": auc,
        "intervals": {"auc": [auc - 0.05, 1]},
    }
    return scores | {"per_class": classes, "baseline": baseline, "ranking": {"label": "to read"}}


@pytest.mark.parametrize(
    ("metrics", "said"),
    [
        (scored({"macro_f1": 0.7, "auc": 0.8}), "behind TF-IDF (macro_f1 0.600 against 0.700): train with"),
        (scored({"macro_f1": 0.7, "auc": 0.7}), "but ranks better (auc 0.800 against 0.700)"),
        (scored({"macro_f1": 0.5, "auc": 0.9}), "behind TF-IDF at ranking"),
        (scored(recall=0.2), "to read (2 of 10 found); to find the rest, predict with --rank-by 'to read'"),
        (scored(recall=0.2, auc=0.6), "to read (2 of 10 found); label more examples of it."),
    ],
)
def test_advice(metrics, said):
    (sentence,) = advice(metrics)
    assert said in sentence


def test_a_good_run_gets_no_advice_and_a_poor_one_ends_with_it(folder):
    assert advice(scored({"macro_f1": 0.602, "accuracy": 0.95})) == []
    metrics = json.loads((folder / "full/metrics.json").read_bytes())
    poor = metrics | {"accuracy": 0.5, "baseline": metrics, "calibrated": False}
    assert summary(poor).splitlines()[-1].startswith("The model is behind TF-IDF")
