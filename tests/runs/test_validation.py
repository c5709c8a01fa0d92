import json

import numpy as np
import pytest

import medcls
from medcls import MedclsError
from medcls.fitting import fit as fitting
from medcls.fitting import make_plan
from medcls.recipe import make_recipe
from medcls.runs.splits import load_splits
from medcls.targets import Scores


@pytest.fixture
def settings(checkpoint, table, tmp_path):
    quick = {"head": "prompt", "train.epochs": 8, "train.lr": 3e-3, "small_data": False}
    return {"backbone": checkpoint(), "data.train": table, "out": tmp_path / "run"} | quick


def test_a_small_file_is_cross_validated_and_then_trained_on_whole(settings, queries, tmp_path, monkeypatch):
    seen, train = [], fitting._train

    def spy(plan, examples, cache):
        if plan.recipe.head != "tfidf":
            seen.append({(text,) for text in queries[0]} - {d.segments for d in examples.documents})
        return train(plan, examples, cache)

    monkeypatch.setattr(fitting, "_train", spy)
    metrics = medcls.run("own_data", settings)
    assert (metrics["split"], metrics["count"], len(seen)) == ("cross-validation", 120, 6)
    assert sorted(text for held in seen for (text,) in held) == sorted(set(queries[0])) and not seen[-1]
    low, high = metrics["intervals"]["accuracy"]
    assert 0.8 < low < metrics["accuracy"] <= high

    medcls.run("own_data", settings | {"data.holdout": 0, "data.calibration": 0, "out": tmp_path / "whole"})
    folders = [tmp_path / name / "model" for name in ("run", "whole")]
    assert len({(folder / "model.safetensors").read_bytes() for folder in folders}) == 1
    calibrated, plain = (json.loads((f / "manifest.json").read_bytes())["temperature"] for f in folders)
    assert plain == 1 != calibrated


@pytest.mark.parametrize("split", [{"data.folds": 2}, {"data.holdout": 0.3}])
def test_the_baseline_is_what_tfidf_scores_as_a_model(settings, table, tmp_path, split, queries):
    noisy = tmp_path / "noisy.csv"
    noisy.write_bytes(table.read_bytes() + "".join(f"头吃药{n},医疗费用\n" for n in range(9)).encode())
    common = {"data.train": noisy} | split
    baseline = medcls.run("own_data", settings | common | {"train.epochs": 1})["baseline"]
    own = medcls.run("own_data", common | {"head": "tfidf", "out": tmp_path / "tfidf"})
    assert baseline == {key: own[key] for key in baseline} and own["baseline"] is None
    assert medcls.load(tmp_path / "tfidf").score(*queries) > 0.9
    assert "TF-IDF" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


def test_no_row_calibrates_its_own_score(table):
    recipe = make_recipe({"head": "tfidf", "data.train": table})
    data = (plan := make_plan(recipe, load_splits(recipe))).splits
    model = (
        medcls.Classifier(head="tfidf")
        .fit(["吃药", "价钱", "挂号"], ["治疗方案", "医疗费用", "就医建议"])
        .model_
    )
    scores = np.random.default_rng(0).normal(size=(120, 3))
    scores[np.arange(120), [model.manifest.labels.index(d.labels[0]) for d in data.reported]] += 2
    before, temperature = fitting.judge(model, plan, Scores.of(scores)).probabilities, model.calibration
    scores[2::2] = scores[2::2, ::-1]  # spoil the rest of row 0's half
    after, spoilt = fitting.judge(model, plan, Scores.of(scores)).probabilities, model.calibration
    assert spoilt > temperature and np.array_equal(before[0], after[0]) and after[1].max() < before[1].max()


def test_a_large_file_is_held_out(tmp_path):
    (tmp_path / "large.csv").write_text("text,label\n" + "".join(f"row {n},c{n % 2}\n" for n in range(1200)))
    data = load_splits(make_recipe({"data.train": tmp_path / "large.csv"}))
    assert (data.reported_as, len(data.reported), len(data.train)) == ("held-out", 240, 960)


def test_calibration_rows_are_not_trained_on(settings, table):
    data = load_splits(make_recipe({"data": {"train": table, "test": table, "calibration": 0.25}}))
    assert len(data.calibration) == 30 and not {d.id for d in data.calibration} & {d.id for d in data.train}
    medcls.run("own_data", settings | {"data.holdout": 0, "data.calibration": 0.25})
    assert medcls.load(settings["out"]).model_.manifest.temperature != 1


def test_a_label_missing_from_a_fold_trains(settings, table, tmp_path):
    (tmp_path / "rare.csv").write_bytes(table.read_bytes() + "牙齿松动,K08\n".encode())
    changes = {"data.train": tmp_path / "rare.csv", "data.folds": 2, "train.epochs": 1}
    assert medcls.run("own_data", settings | changes)["per_class"]["K08"]["support"] == 1


def test_one_text_cannot_be_cross_validated(settings, tmp_path):
    (tmp_path / "one.csv").write_text("text,label\n头痛,治疗\n头痛,费用\n", encoding="utf-8")
    with pytest.raises(MedclsError, match="All 2 rows are in one group"):
        medcls.run("own_data", settings | {"data.train": tmp_path / "one.csv"})


def test_one_rare_label_does_not_spoil_the_temperature(table, tmp_path):
    noisy = table.read_bytes() + "".join(f"头吃药{'痛' * n},医疗费用\n" for n in range(9)).encode()
    temperatures = []
    for name, content in (("plain", noisy), ("rare", noisy + "牙齿松动,口腔问题\n".encode())):
        (tmp_path / f"{name}.csv").write_bytes(content)
        medcls.run(
            "own_data", {"head": "tfidf", "data.train": tmp_path / f"{name}.csv", "out": tmp_path / name}
        )
        temperatures.append(medcls.load(tmp_path / name).model_.manifest.temperature)
    assert temperatures[1] == pytest.approx(temperatures[0], rel=0.3)


def test_cross_validation_counts_trimmed_texts(settings):
    assert (
        medcls.run(
            "own_data", settings | {"max_length": 9, "long_texts": "cut", "data.folds": 2, "train.epochs": 1}
        )["trimmed"]
        == 120
    )
