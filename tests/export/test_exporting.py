import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from medcls import Classifier, MedclsError, load
from medcls.data import Document, read
from medcls.export import Agreement, export_model, int8, texts
from medcls.families.saved import load_model
from medcls.inference import Manifest, Model
from medcls.targets import Scores

SAVED = Path(__file__).parents[1] / "saved_models"


@pytest.mark.parametrize("source", ["queries", "abstracts"])
@pytest.mark.parametrize(("kind", "tolerance"), [("onnx", 1e-4), ("paddle", 1e-4), ("int8", 0.05)])
def test_an_export_answers_as_its_source_alone_or_in_a_batch(sources, exported, kind, tolerance, source):
    original, export = load_model(sources[source], precision="fp32"), load_model(exported(kind, source))
    documents = list(read(sources[source] / "predictions.jsonl", abstracts=source == "abstracts"))
    together = export.probabilities(documents)
    assert np.abs(together - original.probabilities(documents)).max() < tolerance
    alone = np.concatenate([export.probabilities([document]) for document in documents])
    assert np.abs(together - alone).max() < 1e-5
    assert np.array_equal(export.scores(documents).notes, original.scores(documents).notes)
    assert export.probabilities([]).shape == (0, len(export.manifest.labels))


@pytest.mark.parametrize(("backbone", "head"), [("bert", "mlm"), ("ernie_health", "mts"), ("bert", "linear")])
def test_every_head_is_exported(checkpoint, queries, table, tmp_path, backbone, head):
    source = Classifier(
        checkpoint(backbone), head=head, epochs=1, settings={"precision": "fp32", "data.calibration": 0}
    )
    source.fit(*queries).save(tmp_path / "model")
    assert export_model(tmp_path / "model", tmp_path / "out", texts=table).changed == 0
    assert np.allclose(
        load(tmp_path / "out").predict_proba(queries[0]), source.predict_proba(queries[0]), atol=1e-4
    )


def test_the_command_reports_the_agreement_and_other_verbs_take_the_export(cli, sources, table, tmp_path):
    code, out, _ = cli("export", sources["queries"], tmp_path / "out", "--int8")
    assert code == 0 and "labels unchanged" in out
    code, out, _ = cli("evaluate", tmp_path / "out", table, "--json", "--keep-seen")
    assert code == 0 and json.loads(out)["accuracy"] > 0.9


@pytest.mark.parametrize("kind", ["int8", "paddle"])
def test_an_export_holds_no_text_and_no_pickle_and_asks_an_older_medcls_to_upgrade(exported, queries, kind):
    files = {path.name: path.read_bytes() for path in exported(kind).iterdir()}
    network = {"model.onnx", "model.onnx.data"} if kind == "int8" else {"model.json", "model.pdiparams"}
    beside = {"model_card.md", "requirements.txt"}
    assert files.keys() == {"manifest.json", "tokenizer.json", "seen.npy", *network, *beside}
    assert not any(text.encode() in content for text in queries[0] for content in files.values())
    assert json.loads(files["manifest.json"])["format_version"] > 1


def test_the_texts_that_calibrate_do_not_check(sources, tmp_path):
    model, file = load_model(sources["queries"], precision="fp32"), tmp_path / "texts.jsonl"
    file.write_text((sources["queries"] / "predictions.jsonl").read_text() * 3)
    documents = texts.read_texts(file, texts.ReadOptions(), model.manifest, int8=True)
    parts = texts.divide(documents, model.scorer.prompter, int8=True)
    calibration, check = ({document.segments for document in part} for part in parts)
    assert 0 < len(calibration) < len(check) and not calibration & check


def test_a_poor_export_fails_and_leaves_nothing(sources, tmp_path, monkeypatch):
    exact = int8._round
    monkeypatch.setattr(int8, "_round", lambda weight: (-exact(weight)[0], exact(weight)[1]))
    with pytest.raises(MedclsError, match=r"was not kept: .* labels unchanged"):
        export_model(sources["queries"], tmp_path / "out", int8=True)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "fault", [{"changed": 40}, {"mean_shift": 0.04}, {"batch_shift": 0.03}, {"mean_shift": np.nan}]
)
def test_each_kind_of_disagreement_fails_the_check(fault):
    good = {"count": 1000, "changed": 10, "mean_shift": 0.01, "largest_shift": 0.2, "batch_shift": 0}
    assert Agreement(**good).is_good(int8=True) and not Agreement(**good).is_good(int8=False)
    assert not Agreement(**good | fault).is_good(int8=True)


def test_with_several_labels_an_answer_changes_at_the_threshold():
    def model(*values):
        scorer = SimpleNamespace(scores=lambda documents: Scores.of(np.array([values] * len(documents))))
        return Model(Manifest(kind="prompt", labels=["a", "b"], abstracts=False, several_labels=True), scorer)

    documents = [Document("1", ("text",))]
    assert Agreement.between(model(5, 0.1), model(5, -0.1), documents).changed == 1
    assert Agreement.between(model(5, 5.1), model(5.1, 5), documents).changed == 0


def test_what_cannot_be_exported_is_refused_with_its_cause(cli, sources, exported, tmp_path):
    run, out, few = sources["queries"], tmp_path / "out", tmp_path / "few.txt"
    few.write_text("头痛\n头痛\n发热\n", encoding="utf-8")
    for arguments, cause in [
        ((SAVED / "v1_hsln", out), "only models with a backbone"),
        ((SAVED / "v1_queries", out), "--texts"),
        ((exported("onnx"), out), "already an export"),
        ((run, out, "--format", "paddle", "--int8"), "ONNX exports only"),
        ((run, out, "--format", "tflite"), "onnx or paddle"),
        ((run, out, "--int8", "--texts", few), "2 different texts"),
        ((run, tmp_path), "exists"),
        ((run, few), "exists"),
    ]:
        code, _, message = cli("export", *arguments)
        assert code == 2 and cause in message
    assert list(tmp_path.iterdir()) == [few]
