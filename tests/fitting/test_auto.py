import json
import shutil

import numpy as np
import pytest

import medcls
from medcls import Classifier
from medcls.export import export_model
from medcls.fitting import blending, validation
from medcls.fitting import fit as fitting
from medcls.fitting.members import load_members
from medcls.models.prompt_network import PromptNetwork
from medcls.targets import make_target

QUICK = {"train.epochs": 4, "train.lr": 3e-3, "precision": "fp32"}


@pytest.fixture(scope="module")
def settings(checkpoint, table):
    return {"backbone": checkpoint(layers=4), "data.train": table} | QUICK


@pytest.fixture(scope="module")
def blend(settings, tmp_path_factory):
    """A finished run, and the number of tokens that went through its frozen layers."""
    folder, tokens, lower = tmp_path_factory.mktemp("auto") / "run", [], PromptNetwork.lower
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blending, "LEAST_SHARE", 0)
        patch.setattr(PromptNetwork, "lower", lambda *x: tokens.append(len(x[1].tokens)) or lower(*x))
        medcls.run("own_data", settings | {"out": folder})
    return folder, sum(tokens)


def interrupt(*_):
    raise KeyboardInterrupt


def test_each_member_is_scored_and_the_model_is_their_blend(blend, queries):
    metrics = json.loads((blend[0] / "metrics.json").read_bytes())
    assert (metrics["head"], metrics["split"], metrics["count"]) == ("auto", "cross-validation", 120)
    assert sum(member["share"] for member in metrics["members"].values()) == pytest.approx(1, abs=0.01)
    assert metrics["accuracy"] > 0.95 and "The probe" in (blend[0] / "report.html").read_text()
    truth = np.unique(queries[1], return_inverse=True)[1]
    for name, member in load_members(blend[0] / "members.npz").items():
        assert (member.train.values.argmax(1) == truth).mean() == metrics["members"][name]["accuracy"]


def test_the_members_are_what_each_would_be_alone(blend, settings, queries, tmp_path):
    loaded = medcls.load(blend[0], precision="fp32")
    documents = loaded._documents(queries[0])
    alone = {"data.holdout": 0, "data.calibration": 0, "train.freeze": 2, "template": loaded.template}
    for head, found in zip(("prompt", "probe"), loaded.model_.member_scores(documents), strict=True):
        medcls.run("own_data", settings | alone | {"head": head, "out": tmp_path / head})
        expected = medcls.load(tmp_path / head, precision="fp32").model_.scores(documents)
        assert np.allclose(found.values, expected.values, atol=0.1) and expected.values.std() > 0.3


def test_the_frozen_layers_read_each_text_once(blend, queries):
    once = sum(len(text) + len("的类别是") + 3 for text in (*queries[0], *set(queries[1])))
    assert 0.9 * once <= blend[1] <= once


@pytest.mark.parametrize("options", [{}, {"int8": True}, {"format": "paddle"}], ids=str)
@pytest.mark.parametrize("source", ["blend", "probe"])
def test_both_export(blend, checkpoint, table, queries, tmp_path, options, source):
    if source == "probe":
        Classifier(checkpoint(), head="probe").fit(*queries).save(tmp_path / "probe")
    folder = blend[0] if source == "blend" else tmp_path / "probe"
    export_model(folder, tmp_path / "export", texts=table, **options)
    medcls.load(tmp_path / "export").save(tmp_path / "again")
    texts = ["吃药挂号", "头痛", "价钱吃药今天"]  # on which it is unsure
    expected = medcls.load(folder, precision="fp32").predict_proba(texts)
    found = medcls.load(tmp_path / "again").predict_proba(texts)
    assert np.allclose(found, expected, atol=0.1 if "int8" in options else 1e-3)


def test_ctrl_c_leaves_the_probe_and_the_run_goes_on(blend, settings, queries, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(blending, "LEAST_SHARE", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt), caplog.at_level("INFO", "medcls"):
        patch.setattr(fitting, "_fit_prompt", interrupt)
        medcls.run("own_data", settings | {"out": tmp_path})
    assert "The probe is ready.  accuracy" in caplog.text
    assert medcls.load(tmp_path).score(*queries) > 0.95 and "this is its probe" in caplog.text
    with caplog.at_level("INFO", "medcls"):
        medcls.run("own_data", settings | {"out": tmp_path})
    assert caplog.text.count("The rest, 4 trainings of the prompt, will take about") == 1
    for name in ("model/model.safetensors", "model/probe.safetensors", "predictions.jsonl"):
        assert (tmp_path / name).read_bytes() == (blend[0] / name).read_bytes()


def test_a_run_that_stopped_after_its_model_trains_nothing_again(blend, settings, tmp_path, monkeypatch):
    folder = shutil.copytree(blend[0], tmp_path / "run")
    (folder / "metrics.json").unlink()
    monkeypatch.setattr(blending, "LEAST_SHARE", 0)
    monkeypatch.setattr(fitting, "_fit_probe", interrupt)
    assert medcls.run("own_data", settings | {"out": folder}) == json.loads(
        (blend[0] / "metrics.json").read_bytes()
    )


def test_ctrl_c_leaves_the_classifier_usable(checkpoint, queries, monkeypatch):
    monkeypatch.setattr(fitting, "_fit_prompt", interrupt)
    classifier, numbers = Classifier(checkpoint()), np.unique(queries[1], return_inverse=True)[1].tolist()
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(queries[0], numbers)
    assert classifier.predict(queries[0]).tolist() == numbers


def test_a_large_file_is_scored_on_a_fifth_and_trained_on_whole(settings, tmp_path, monkeypatch):
    sizes, train = [], fitting._train
    monkeypatch.setattr(validation, "SMALL_FILE", 100)
    monkeypatch.setattr(fitting, "_train", lambda *x: sizes.append(len(x[1].documents)) or train(*x))
    metrics = medcls.run("own_data", settings | {"out": tmp_path})
    assert sizes[:2] == [96, 120] and metrics["count"] == 24 and metrics["calibrated"]


def test_a_prompt_that_learnt_nothing_is_left_out(checkpoint, queries, monkeypatch):
    monkeypatch.setattr(blending, "FIRMNESS", 0.1)
    fitted = Classifier(checkpoint(), epochs=1, lr=1e-9).fit(*queries)
    assert fitted.members_["prompt"]["share"] == 0 and fitted.model_.manifest.kind == "probe"
    assert fitted.predict_proba(queries[0]).max(1).mean() > 0.95


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("better", [0, 1])
def test_the_weights_follow_the_evidence(better, several):
    draw, target = np.random.default_rng(0), make_target(list("abc"), abstracts=False, several_labels=several)
    labels = draw.integers(0, 3, 600)
    truth = np.eye(3, dtype=np.int8)[labels] if several else labels
    good = 2 * np.eye(3)[labels] + draw.normal(size=(600, 3))
    members = [good + 3 * draw.normal(size=good.shape) for _ in range(2)]
    members[better] = good
    weights = blending.weigh(target, members, truth)
    assert weights[better] > 8 * weights[1 - better]


def test_no_row_is_blended_by_weights_that_it_chose():
    draw, target = np.random.default_rng(0), make_target(list("ab"), abstracts=False, several_labels=False)
    members, truth, groups = list(draw.normal(size=(2, 50, 2))), draw.integers(0, 2, 50), np.arange(50) // 2
    first, second = (
        blending.blend_without_each(target, members, labels, np.ones(50, bool), groups)
        for labels in (truth, np.where(groups == 0, 1 - truth, truth))
    )
    assert (first == second)[groups == 0].all() and (first != second).any()


@pytest.mark.parametrize(
    ("asked", "heads"), [({}, ["mts"]), ({"teaching.members": 1}, ["mts", "tfidf", "mts"])], ids=str
)
def test_blank_rows_are_learnt_from_only_when_asked(checkpoint, queries, monkeypatch, asked, heads):
    trained, train = [], fitting._train
    monkeypatch.setattr(fitting, "_train", lambda *x: trained.append(x[0].recipe.head) or train(*x))
    fitted = Classifier(checkpoint(), settings=QUICK | {"data.calibration": 0} | asked)
    fitted.fit(queries[0], queries[1][:60] + [None] * 60)
    assert trained == heads and fitted.score(*queries) > 0.95
