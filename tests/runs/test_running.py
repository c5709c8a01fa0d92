import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
from filelock import FileLock

import medcls
from medcls import MedclsError

ONE_TRAINING = {"small_data": False, "data.holdout": 0.2}
ALL_ROWS = {"data.keep_seen": True, "data.calibration": 0}  # for a dev or test file that is trained on


@pytest.fixture
def settings(checkpoint, table, tmp_path):
    return {
        "backbone": checkpoint(),
        "data.train": table,
        "head": "prompt",
        "train.epochs": 2,
        "out": tmp_path / "run",
    } | ONE_TRAINING


def results(folder):
    metrics, history = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("metrics", "history"))
    files = [(folder / name).read_bytes() for name in ("model/model.safetensors", "predictions.jsonl")]
    return metrics | {"train_seconds": 0}, history["losses"], history["validations"], files


def test_a_spreadsheet_gives_a_whole_movable_run(settings, tmp_path, queries, caplog):
    caplog.set_level("INFO", "medcls")
    metrics = medcls.run("own_data", settings | {"train.epochs": 20, "train.lr": 3e-3})
    assert (metrics["split"], metrics["count"], metrics["file"]) == ("held-out", 24, "clinic.csv")
    assert metrics["accuracy"] > 0.9
    assert "Holding out 24" in caplog.text
    moved = shutil.move(tmp_path / "run", tmp_path / "moved")
    assert medcls.load(moved).score(*queries) > 0.9
    assert "治疗方案" in (moved / "report.html").read_text(encoding="utf-8")
    assert not (moved / "checkpoints").exists()
    assert medcls.run(moved / "recipe.yaml", {"out": moved}) == metrics  # the resolved recipe is the same run


def test_a_class_of_one_row_trains(settings, table, tmp_path):
    (tmp_path / "rare.csv").write_bytes(table.read_bytes() + "牙齿松动,口腔问题\n".encode())
    medcls.run("own_data", settings | {"data.train": tmp_path / "rare.csv"})
    assert "口腔问题" in medcls.load(tmp_path / "run").classes_


@pytest.mark.parametrize("extra", [{}, {"train.freeze": 1}])
def test_a_killed_run_resumes_to_the_same_result(settings, table, tmp_path, extra, caplog):
    settings |= {"train.epochs": 12, "data.dev": table, "train.checkpoint_seconds": 0} | ALL_ROWS | extra
    medcls.run("own_data", settings | {"out": tmp_path / "whole"})
    command = [sys.executable, "-m", "medcls", "run", "own_data", *(f"{k}={v}" for k, v in settings.items())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any((tmp_path / "run").glob("checkpoints/step-1?.zip")):
            time.sleep(0.002)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    with pytest.raises(MedclsError, match="has not finished"):
        medcls.load(tmp_path / "run")
    caplog.set_level("INFO", "medcls")
    medcls.run("own_data", settings)
    assert "Resuming after step" in caplog.text
    assert results(tmp_path / "run") == results(tmp_path / "whole")


def test_a_run_stopped_after_training_does_not_train_again(settings, tmp_path, monkeypatch):
    medcls.run("own_data", settings | {"out": tmp_path / "whole"})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("medcls.runs.results.write_run_report", lambda *_, **__: 1 / 0)
        medcls.run("own_data", settings)
    monkeypatch.setattr("medcls.runs.running.fit", None)
    medcls.run("own_data", settings)
    assert results(tmp_path / "run") == results(tmp_path / "whole")


def test_a_different_runs_folder_is_never_touched(settings, table, tmp_path):
    medcls.run("own_data", settings)
    before = results(tmp_path / "run")
    (tmp_path / "edited.csv").write_bytes(table.read_bytes() + "头痛,治疗方案\n".encode())
    for change, key in (({"seed": 1}, "seed"), ({"data.train": tmp_path / "edited.csv"}, "data.train")):
        with pytest.raises(MedclsError, match=f"different run .*{key}"):
            medcls.run("own_data", settings | change)
    assert results(tmp_path / "run") == before
    with pytest.raises(MedclsError, match="not by a run"):
        medcls.run("own_data", settings | {"out": tmp_path})
    assert {path.name for path in tmp_path.iterdir()} == {"run", "edited.csv"}


@pytest.mark.parametrize("head", ["prompt", "auto"])
def test_a_run_that_never_started_gives_way_to_its_corrected_command(settings, head):
    settings |= {"head": head}
    with pytest.raises(MedclsError, match="🩺"):
        medcls.run("own_data", settings | {"label_words": {"治疗方案": "🩺"}})
    assert medcls.run("own_data", settings)["count"] == 24


def test_two_runs_cannot_share_a_folder(settings, tmp_path):
    (tmp_path / "run").mkdir()
    with FileLock(tmp_path / "run" / ".lock"), pytest.raises(MedclsError, match="Another process"):
        medcls.run("own_data", settings)


def test_a_damaged_checkpoint_is_named(settings, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("medcls.inference.Model.save", lambda *_: 1 / 0)
        medcls.run("own_data", settings | {"train.checkpoint_seconds": 0})
    (path,) = (tmp_path / "run" / "checkpoints").iterdir()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(MedclsError, match=f"{path.name} is damaged"):
        medcls.run("own_data", settings)


def test_the_test_file_has_no_say_in_the_model(settings, table, tmp_path):
    (tmp_path / "other.csv").write_text("text,label\n发热挂号,医疗费用\n", encoding="utf-8")
    for name, test in (("a", table), ("b", tmp_path / "other.csv")):
        medcls.run(
            "own_data",
            settings | {"data.test": test, "data.holdout": None, "out": tmp_path / name} | ALL_ROWS,
        )
    assert len({(tmp_path / name / "model/model.safetensors").read_bytes() for name in "ab"}) == 1


def test_a_run_knows_its_backbone_by_content(settings, checkpoint, tmp_path):
    copy = shutil.copytree(checkpoint(), tmp_path / "backbone")
    assert medcls.run("own_data", settings) == medcls.run("own_data", settings | {"backbone": copy})
    shutil.copytree(checkpoint("ernie_health_bare"), copy, dirs_exist_ok=True)
    with pytest.raises(MedclsError, match="differs in backbone"):
        medcls.run("own_data", settings | {"backbone": copy})


def test_test_rows_that_were_trained_on_are_pointed_out(settings, table, tmp_path, caplog):
    medcls.run("own_data", settings | {"data.test": table, "data.holdout": None} | ALL_ROWS)
    assert "120 of the 120 scored records" in caplog.text
    assert "also in the training data" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
