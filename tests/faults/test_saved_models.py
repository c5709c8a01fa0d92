import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import medcls

MODELS = sorted((Path(__file__).parents[1] / "saved_models").iterdir())
FILES = [file for model in MODELS for file in sorted(model.iterdir()) if file.name != "expected.json"]


@pytest.mark.parametrize("folder", MODELS, ids=lambda model: model.name)
def test_a_model_of_each_format_version_predicts_the_same_and_still_does_when_saved_again(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_bytes())
    precision = "auto" if "int8" in folder.name else "fp32"
    medcls.load(folder, precision=precision).save(tmp_path / "again")
    for place in (folder, tmp_path / "again"):
        found = np.vstack(medcls.load(place, precision=precision).predict_proba(expected["texts"]))
        # Another processor can round a value to the neighbouring int8 step.
        assert np.allclose(found, expected["probabilities"], atol=5e-3 if "int8" in folder.name else 1e-4)


@pytest.fixture
def refusal(cli, table):
    def predict(model):
        code, out, err = cli("predict", model, table, "--text-column", "主诉")
        assert (code, out, len(err.splitlines())) == (2, "", 1) and str(model) in err, err
        return err

    return predict


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_a_file_that_is_cut_short_or_missing_is_reported(refusal, tmp_path, file):
    model, size = shutil.copytree(file.parent, tmp_path / "model"), file.stat().st_size
    for length in (size - 2, size // 2, 0):
        os.truncate(model / file.name, length)
        assert "again" in refusal(model)
    (model / file.name).unlink()
    refusal(model)


@pytest.mark.parametrize("source", MODELS, ids=lambda model: model.name)
def test_a_newer_format_asks_for_an_upgrade(refusal, tmp_path, source):
    path = shutil.copytree(source, tmp_path / "model") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 99, "kind": "new"}))
    assert "version 99, newer than this medcls reads. Upgrade medcls." in refusal(path.parent)
