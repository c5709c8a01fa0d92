import csv
import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from medcls.inference import Model, model
from medcls.labelling.ledger import open_ledger

SAVED = Path(__file__).parents[1] / "saved_models"
QUERIES = SAVED / "v1_queries"

pytestmark = pytest.mark.usefixtures("plain_kernels")

KILLED_AT_THIRD_CHUNK = """
import os, sys
from medcls.cli import main
from medcls.inference import Model, model

def predict(self, documents, shown, real=Model.predict, calls=[]):
    calls.append(1)
    return real(self, documents) if len(calls) < 3 else os._exit(9)  # as a kill, it cleans nothing up

model.SEGMENTS_AT_ONCE, Model.predict = 10, predict
main(sys.argv[1:])
"""


def write_queries(path, count, *, broken=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    texts = ("头痛吃药", "价钱", "孩子咳嗽挂号", "发热", "", "老人腹泻", "今天吃药价钱")
    rows = [{"id": f"{path.stem}{n}", "text": texts[n % 7]} for n in range(count)]
    if path.suffix == ".csv":
        path.write_text("id,text\n" + "".join(f"{r['id']},{r['text']}\n" for r in rows), encoding="utf-8")
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows) + "{oops\n" * broken)
    return path


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*.*") if ".medcls" not in p.parts)


@pytest.fixture
def predict(cli):
    return lambda *arguments, model=QUERIES: cli("predict", model, "--precision", "fp32", *arguments)


@pytest.fixture
def labelled(monkeypatch):
    """The ids that reach the model, ten to a chunk. At `stop_at` of them the job is interrupted."""

    class Ids(list):
        stop_at = None

    def spy(self, documents, shown=()):
        if len(ids) == ids.stop_at:
            ids.stop_at = None
            ids.clear()
            raise KeyboardInterrupt
        ids.extend(document.id for document in documents)
        return real(self, documents)

    ids, real = Ids(), Model.predict
    monkeypatch.setattr(model, "SEGMENTS_AT_ONCE", 10)
    monkeypatch.setattr(Model, "predict", spy)
    return ids


def test_a_folder_gives_an_output_an_input_and_is_not_labelled_twice(predict, labelled, tmp_path):
    for name in ("a/x.csv", "b/x.csv", "b/x.jsonl", "~$x.csv", ".hidden/y.csv", "b/._x.csv"):
        write_queries(tmp_path / name, 3)
    (tmp_path / "notes.pdf").write_bytes(b"%PDF-")
    arguments = tmp_path, tmp_path / "a/x.csv", "-o", tmp_path / "out", "--format", "csv"
    code, _, err = predict(*arguments)
    assert code == 0 and "notes.pdf" in err
    assert listing(tmp_path / "out") == ["a/x.csv.csv", "b/x.csv.csv", "b/x.jsonl.csv"]

    write_queries(tmp_path / "new.csv", 2)
    assert "3 of 4 files are already" in predict(*arguments)[2] and labelled[9:] == ["new0", "new1"]
    assert len(predict(tmp_path)[1].splitlines()) == 11  # not the outputs again


def test_a_killed_job_resumes_inside_a_file(predict, labelled, tmp_path):
    source, out = write_queries(tmp_path / "q.csv", 45), tmp_path / "out.csv"
    command = [sys.executable, "-c", KILLED_AT_THIRD_CHUNK, "predict", QUERIES, source, "-o", out]
    assert subprocess.run([*command, "--precision", "fp32"]).returncode == 9 and not out.exists()
    (journal,) = tmp_path.glob(".*/*.journal")
    assert "头痛" not in journal.read_text(encoding="utf-8")
    with journal.open("ab") as file:
        file.write(b'["half a li')

    assert "45 records" in predict(source, "-o", out)[2] and labelled == [f"q{n}" for n in range(20, 45)]
    predict(source, "-o", tmp_path / "whole.csv")
    assert out.read_bytes() == (tmp_path / "whole.csv").read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "q.csv", "whole.csv"]


@pytest.mark.parametrize("out", ["out.jsonl", "out"])
@pytest.mark.parametrize("change", [None, "model", "input", "options"])
def test_only_the_same_job_resumes(predict, labelled, tmp_path, change, out):
    source, saved = write_queries(tmp_path / "q.csv", 30), shutil.copytree(QUERIES, tmp_path / "model")
    arguments, labelled.stop_at = [source, "-o", tmp_path / out], 20
    assert predict(*arguments, model=saved)[0] == 130
    if change == "model":
        manifest = json.loads((saved / "manifest.json").read_bytes())
        (saved / "manifest.json").write_text(json.dumps(manifest | {"temperature": 9}))
    elif change == "input":
        source.write_bytes(source.read_bytes().replace(b"q29", b"z29"))
    elif change == "options":
        arguments += ["--text-column", "text"]
    assert predict(*arguments, model=saved)[0] == 0 and len(labelled) == (30 if change else 10)


@pytest.mark.parametrize("changed", ["q.csv", "out/q.csv.jsonl"])
def test_a_finished_output_is_replaced_only_when_told(predict, tmp_path, changed):
    arguments = write_queries(tmp_path / "q.csv", 3), "-o", tmp_path / "out"
    predict(*arguments)
    (tmp_path / changed).write_text("id,text\nmine,x\n")
    before = (tmp_path / "out/q.csv.jsonl").read_bytes()
    assert "--overwrite" in predict(*arguments)[2] and (tmp_path / "out/q.csv.jsonl").read_bytes() == before
    assert predict(*arguments, "--overwrite")[0] == 0
    assert (tmp_path / "out/q.csv.jsonl").read_bytes() != before


@pytest.mark.parametrize("out", ["out.jsonl", "out"])
def test_a_broken_file_is_named_and_left_out_whole_until_it_is_mended(predict, labelled, tmp_path, out):
    def ids():
        files = sorted((tmp_path / out).glob("*.jsonl")) or [tmp_path / out]
        return [record["id"] for file in files for record in records(file)]

    for name, count in (("a", 12), ("b", 1100), ("d", 2)):  # b breaks after some of it has been labelled
        write_queries(tmp_path / "in" / f"{name}.jsonl", count, broken=name == "b")
    (tmp_path / "in/c.xml").write_text("<PubmedArticleSet><Pub")
    code, _, err = predict(tmp_path / "in", "-o", tmp_path / out)
    assert code == 2 and "b.jsonl" in err.splitlines()[-2] and "c.xml" in err.splitlines()[-1]
    assert ids() == [*(f"a{n}" for n in range(12)), "d0", "d1"]
    assert "b0" in labelled and len(labelled) == len(set(labelled))

    labelled.clear()
    write_queries(tmp_path / "in/b.jsonl", 1)
    (tmp_path / "in/c.xml").write_text("<PubmedArticleSet/>")
    assert predict(tmp_path / "in", "-o", tmp_path / out)[0] == 0
    assert ids()[11:] == ["a11", "b0", "d0", "d1"] and labelled == ["b0"]


def test_an_output_outlives_a_job_with_nothing_to_write(predict, tmp_path):
    (out := tmp_path / "out.jsonl").write_text("mine")
    code, _, err = predict(write_queries(tmp_path / "q.jsonl", 1, broken=True), "-o", out, "--overwrite")
    assert (code, err.count("\n"), out.read_text()) == (2, 1, "mine")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "q.jsonl"]


def test_a_file_too_large_for_xlsx_does_not_stop_the_others(predict, tmp_path):
    write_queries(tmp_path / "in/b.csv", 2)
    (tmp_path / "in/a.jsonl").write_text(json.dumps({"text": "头痛", "note": "x" * 40_000}))
    code, _, err = predict(tmp_path / "in", "-o", tmp_path / "out", "--format", "xlsx")
    assert code == 2 and "a.jsonl: Row 2" in err and listing(tmp_path / "out") == ["b.csv.xlsx"]


def test_mistakes_are_refused_before_anything_is_written(predict, tmp_path):
    source = write_queries(tmp_path / "in/in/q.csv", 1)
    (tmp_path / "empty").mkdir()
    with open_ledger(tmp_path / "busy/.medcls", tmp_path / "busy", ""):
        for arguments, cause in [
            ((source, "-o", tmp_path / "busy"), "Another job"),
            ((tmp_path / "in", "-o", tmp_path / "in"), "also an input"),
            ((tmp_path / "in", "-o", tmp_path), "among the inputs"),
            ((tmp_path / "empty",), "has no file"),
            ((source, "-o", tmp_path / "out.txt"), "Cannot write"),
            ((source, "-o", tmp_path / "out.csv", "--format", "xlsx"), "--format"),
            ((source, "--format", "csv"), "stdout"),
        ]:
            code, out, err = predict(*arguments)
            assert (code, out, err.count("\n")) == (2, "", 1) and cause in err
    assert listing(tmp_path) == ["in/in/q.csv"]


def test_several_cards_give_the_same_file(predict, labelled, tmp_path, monkeypatch):
    sources = write_queries(tmp_path / "a.csv", 95), write_queries(tmp_path / "b.csv", 25)
    expected = predict(*sources)[1]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert predict(*sources, "-o", tmp_path / "out.jsonl")[0] == 0 and len(labelled) == 120  # none here
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == expected


def test_a_job_on_ray_survives_the_death_of_a_worker(cluster, predict, tmp_path):
    import psutil

    def busy_workers():
        for process in psutil.Process(parent).children(recursive=True):
            with suppress(psutil.Error):
                if "_Actor.run" in "".join(process.cmdline()):
                    yield process

    address, environment, parent = cluster
    source, out = write_queries(tmp_path / "q.csv", 30_000), tmp_path / "out.csv"
    command = [sys.executable, "-m", "medcls", "predict", QUERIES, "q.csv", "-o", out, "--ray", address]
    pipes = {"stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--precision", "fp32"], env=environment, cwd=tmp_path, **pipes) as job:
        while job.poll() is None:
            if len(workers := list(busy_workers())) == 2:
                workers[0].kill()
                break
            time.sleep(0.05)
        err = job.communicate(timeout=300)[1]
    assert job.returncode == 0 and "A worker died" in err, err
    with out.open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    expected = [json.loads(line) for line in predict(write_queries(source, 7))[1].splitlines()]
    assert [row["id"] for row in rows] == [f"q{n}" for n in range(30_000)]
    scores = [float(row["score"] or 0) for row in rows]
    assert scores == pytest.approx([expected[n % 7]["score"] or 0 for n in range(30_000)], abs=1e-4)


def test_labelling_itself_imports_nothing_slow():
    script = "import sys, medcls.labelling, medcls.report.prediction_page; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not modules & {"paddle", "sklearn", "scipy", "pandas", "matplotlib", "ray"}


def test_the_first_chunk_is_small(predict, tmp_path, monkeypatch):
    sizes, real = [], Model.predict
    monkeypatch.setattr(
        Model, "predict", lambda self, chunk, _: sizes.append(len(chunk)) or real(self, chunk)
    )
    assert len(predict(write_queries(tmp_path / "q.csv", 100))[1].splitlines()) == 100
    assert sizes == [16, 64, 20]


@pytest.mark.parametrize("name", ["v1_tfidf", "v2_onnx"])
def test_a_model_for_the_cpu_is_not_sent_to_the_cards(cli, labelled, tmp_path, monkeypatch, name):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    assert cli("predict", SAVED / name, write_queries(tmp_path / "q.csv", 3))[0] == 0 and len(labelled) == 3
