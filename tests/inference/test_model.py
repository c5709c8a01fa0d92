import json
import os
from pathlib import Path

import numpy as np
import pytest

from medcls import Classifier, MedclsError, load
from medcls.data import Document
from medcls.families.saved import load_model
from medcls.inference.model import chunks

SAVED = Path(__file__).parents[1] / "saved_models"


@pytest.fixture
def model():
    return load_model(SAVED / "v1_queries", precision="fp32")


def test_growing_chunks_start_small_and_lose_nothing():
    documents = [Document(str(number), ("text",)) for number in range(10_000)]
    grown = list(chunks(documents, growing=True))
    assert list(map(len, grown)) == [16, 64, 256, 1024, 4096, 4096, 448]
    assert [document for chunk in grown for document in chunk] == documents
    assert list(map(len, chunks(documents))) == [4096, 4096, 1808]


def test_an_empty_folder_that_cannot_be_replaced_is_refused(model, tmp_path, monkeypatch):
    for name in ("here", "target", "volume", "plain"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path / "volume")
    for folder in (Path(), tmp_path / "here", tmp_path / "link", tmp_path / "volume"):
        with pytest.raises(MedclsError, match="new folder inside it"):
            model.save(folder)
    model.save(tmp_path / "plain")
    assert load_model(tmp_path / "plain", precision="fp32").manifest.labels == model.manifest.labels


@pytest.fixture(scope="module")
def english(checkpoint):
    """A model of each family that was trained on a name and a record number."""
    notes = ["Zebulon Quixote MRN 7741852 has pain", "a fever"] * 6
    quick = {"train.max_steps": 1, "data.calibration": 0, "hsln.width": 8}
    return {
        "mlm": Classifier(checkpoint("roberta"), settings=quick).fit(notes, ["heart", "skin"] * 6),
        "tfidf": Classifier(head="tfidf").fit(notes, ["heart", "skin"] * 6),
        "hsln": Classifier(head="hsln", settings=quick).fit([notes[:2]] * 6, [["heart", "skin"]] * 6),
    }


@pytest.mark.parametrize("head", ["mlm", "tfidf", "hsln"])
def test_a_saved_model_holds_no_training_text_and_notices_any_changed_byte(english, head, tmp_path):
    english[head].save(folder := tmp_path / "model")
    for path in folder.iterdir():
        content = path.read_bytes()
        assert not any(word in content.lower() for word in (b"zebulon", b"quix", b"7741852"))
        if path.name != "manifest.json":
            path.write_bytes(content[:-9] + bytes([content[-9] ^ 1]) + content[-8:])
            with pytest.raises(MedclsError, match=f"{path.name} is damaged: its checksum"):
                load_model(folder)
            path.write_bytes(content)


def test_a_changed_manifest_is_refused(english, tmp_path):
    english["tfidf"].save(tmp_path / "model")
    path = tmp_path / "model" / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b'"heart"', b'"heard"'))
    with pytest.raises(MedclsError, match=r"manifest\.json is damaged"):
        load_model(path.parent)


def test_a_score_that_is_no_number_is_an_error(model):
    model.scorer.head.bias.set_value(np.full(len(model.manifest.labels), np.nan, np.float32))
    with pytest.raises(MedclsError, match="not a number"):
        model.probabilities([Document("1", ("头痛",))])


@pytest.mark.parametrize("head", ["mlm", "tfidf", "hsln"])
def test_an_unknown_script_gets_no_label(english, head):
    records = english[head].label(
        ["头痛3天了，做CT吗", "Болит голова", "TNF-α at 5 μg in 李's pain", "\u200b"]
    )
    *texts, blank = (record.get("sentences", [record]) for record in records)
    assert [(part["label"] is None, part.get("note")) for (part,) in texts] == [(True, "unreadable")] * 2 + [
        (False, None)
    ]
    assert not any(part["label"] for part in blank)
    assert np.isnan(np.vstack(english[head].predict_proba(["头痛"]))).all()


def test_a_stray_row_teaches_no_script():
    model = Classifier(head="tfidf").fit(["pain", "fever"] * 12 + ["无"], ["heart", "skin"] * 12 + ["skin"])
    assert model.predict(["皮肤瘙痒怎么办"]).tolist() == [None]


def test_an_older_model_knows_the_scripts_of_its_vocabulary(checkpoint, tmp_path):
    Classifier(checkpoint("bert"), epochs=1).fit(["pain", "fever"], ["heart", "skin"]).save(
        tmp_path / "model"
    )
    path = tmp_path / "model" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 1, "scripts": []}))
    assert [label is None for label in load(path.parent).predict(["pain", "头痛", "Болит"])] == [
        False,
        False,
        True,
    ]


def test_a_backbone_reads_its_own_script_whatever_it_was_tuned_on(checkpoint):
    model = Classifier(checkpoint("bert"), epochs=1).fit(["pain", "fever"], ["heart", "skin"])
    assert [label is None for label in model.predict(["头痛", "Болит"])] == [False, True]


@pytest.mark.parametrize(
    ("suffix", "marks"),
    [
        ("jsonl", ['"cut"', '"unreadable"']),
        ("csv", [",cut", ",unreadable"]),
        ("html", ["Cut:", "Unreadable:"]),
    ],
)
def test_every_output_marks_its_records(checkpoint, cli, tmp_path, suffix, marks):
    model = Classifier(checkpoint("bert"), max_length=16, epochs=1, settings={"long_texts": "cut"})
    model.fit(["pain", "fever"], ["heart", "skin"]).save(tmp_path / "model")
    (tmp_path / "new.txt").write_text("pain\n" + "pain " * 40 + "\nБолит\n", encoding="utf-8")
    _, _, said = cli(
        "predict", tmp_path / "model", tmp_path / "new.txt", "-o", out := tmp_path / f"out.{suffix}"
    )
    assert [out.read_text(encoding="utf-8").count(mark) for mark in marks] == [1, 1]
    assert "1 texts were trimmed" in said and "1 texts are in a script" in said
