import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from medcls import MedclsError, load
from medcls.inference import Manifest, onnx_backend

WITHOUT_PADDLE = """
import sys, medcls, medcls.cli
medcls.load(sys.argv[1]).predict(["头痛"])
try:
    medcls.cli.main(["predict", *sys.argv[1:]])
finally:
    assert not {"paddle", "paddlenlp"} & sys.modules.keys()
"""


@pytest.fixture
def copy(exported, tmp_path):
    return lambda kind: shutil.copytree(exported(kind), tmp_path / kind)


def reseal(folder):
    """Whoever edits a model on purpose can renew its checksums too."""
    manifest = Manifest.read(folder)
    (folder / "manifest.json").unlink()
    manifest.write(folder)


def test_an_onnx_export_never_imports_paddle(exported, table, queries):
    command = [sys.executable, "-c", WITHOUT_PADDLE, exported("int8"), table]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert done.returncode == 0, done.stderr.decode()
    found = [json.loads(line)["label"] for line in done.stdout.splitlines()]
    assert found == load(exported("int8")).predict(queries[0]).tolist()


@pytest.mark.parametrize("kind", ["int8", "paddle"])
def test_a_loaded_export_saves_and_pickles_after_its_folder_is_gone(copy, queries, tmp_path, kind):
    loaded = load(folder := copy(kind))
    expected = loaded.predict_proba(queries[0])
    shutil.rmtree(folder)
    loaded.save(tmp_path / "saved")
    for again in (loaded, load(tmp_path / "saved"), pickle.loads(pickle.dumps(loaded))):
        assert np.array_equal(again.predict_proba(queries[0]), expected)


def test_a_processor_that_would_saturate_gets_unsigned_weights(exported, queries, monkeypatch):
    expected = load(exported("int8")).predict_proba(queries[0])
    monkeypatch.setattr(onnx_backend, "_products_saturate", lambda: True)
    loaded = load(exported("int8"))
    options = loaded.model_.scorer.runtime.get_session_options()
    assert options.get_session_config_entry("session.x64quantprecision") == "1"
    assert np.allclose(loaded.predict_proba(queries[0]), expected, atol=1e-3)


@pytest.mark.parametrize("nested", [False, True])
def test_a_graph_that_names_another_file_is_refused(copy, tmp_path, nested):
    folder = copy("onnx")
    shutil.copy(folder / "model.onnx.data", tmp_path / "other")
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    tensor = next(tensor for tensor in model.graph.initializer if tensor.external_data)
    if nested:
        body = next(node for node in model.graph.node if node.op_type == "Loop").attribute[0].g
        body.initializer.append(tensor)
        tensor = body.initializer[-1]
    tensor.external_data[0].value = "../other"
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    reseal(folder)
    with pytest.raises(MedclsError, match="no part of an export"):
        load(folder)


def test_weights_that_link_elsewhere_are_refused(copy, tmp_path):
    weights = copy("onnx") / "model.onnx.data"
    weights.symlink_to(weights.rename(tmp_path / "other"))
    with pytest.raises(MedclsError, match="is a link"):
        load(weights.parent)


def test_a_program_with_more_than_arithmetic_is_refused(copy):
    program = copy("paddle") / "model.json"
    program.write_text(program.read_text().replace('"1.gelu"', '"1.load_combine"'))
    reseal(program.parent)
    with pytest.raises(MedclsError, match="load_combine"):
        load(program.parent)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("int8", "model.onnx"),
        ("int8", "model.onnx.data"),
        ("paddle", "model.json"),
        ("paddle", "model.pdiparams"),
    ],
)
def test_a_file_cut_short_or_missing_is_reported(copy, kind, name):
    path = copy(kind) / name
    for damage in (lambda: os.truncate(path, path.stat().st_size // 2), path.unlink):
        damage()
        with pytest.raises(MedclsError, match="damaged"):
            load(path.parent)


@pytest.mark.parametrize("setting", [{"device": "gpu"}, {"precision": "fp32"}])
def test_a_setting_that_an_export_cannot_honour_is_refused(exported, setting):
    with pytest.raises(MedclsError, match="on the CPU in int8"):
        load(exported("int8"), **setting)
