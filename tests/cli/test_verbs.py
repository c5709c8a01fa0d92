import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

import medcls

ROOT = Path(__file__).parents[2]
EXPORTS = ROOT.parent / "shared" / "data" / "exports"


@pytest.fixture(scope="module")
def query_run(checkpoint, table, tmp_path_factory):
    out = tmp_path_factory.mktemp("queries") / "run"
    settings = {"data.train": table, "data.test": table, "train.epochs": 15, "train.lr": 3e-3}
    settings |= {"data.keep_seen": True, "data.calibration": 0}
    medcls.run("own_data", settings | {"backbone": checkpoint(), "out": out})
    return out


@pytest.fixture(scope="module")
def abstract_run(checkpoint, tmp_path_factory):
    out = tmp_path_factory.mktemp("abstracts") / "run"
    medcls.run("demo_abstracts", {"backbone": checkpoint("bert", layers=1), "train.epochs": 1, "out": out})
    return out


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "medcls", "--help"], capture_output=True, text=True
    )
    assert "predict" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"numpy", "paddle", "pydantic"}


def test_the_script_puts_results_on_stdout_and_no_framework_noise_anywhere(checkpoint, tmp_path):
    command = [
        sys.executable,
        ROOT / "tools/run_recipe.py",
        ROOT / "recipes/demo.yaml",
        f"backbone={checkpoint()}",
    ]
    done = subprocess.run([*command, "train.max_steps=2"], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout.startswith("accuracy 0.")
    assert [Path(line.split()[0]).name for line in done.stderr.splitlines()] == [
        *("queries_train.csv:", "queries_test.csv:", "Using", "Training", "Scoring", "The")
    ]
    assert (tmp_path / "runs" / "demo" / "report.html").exists()


def test_predict_writes_a_line_a_record_in_order(cli, query_run, tmp_path):
    (tmp_path / "new.csv").write_text("id,主诉\n007,头痛吃药\n008,\n009,咳嗽挂号\n", encoding="gbk")
    code, out, _ = cli("predict", query_run, tmp_path / "new.csv", "--encoding", "gbk")
    records = list(map(json.loads, out.splitlines()))
    assert [(r["id"], r["label"]) for r in records] == [
        ("007", "治疗方案"),
        ("008", None),
        ("009", "就医建议"),
    ]
    assert (code, list(records[0])) == (0, ["id", "text", "label", "score"])


def test_predict_keeps_columns_and_overwrites_only_when_told(cli, query_run, table, tmp_path):
    arguments = "predict", query_run, table, "-o", tmp_path / "out.csv"
    assert [cli(*arguments, *extra)[0] for extra in ([], [], ["--overwrite"])] == [0, 2, 0]
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert {"主诉", "科室", "label", "score"} <= set(next(csv.reader(file)))
    assert "also an input" in cli("predict", query_run, table, "-o", table, "--overwrite")[2]


def test_evaluate_repeats_the_runs_metrics(cli, query_run, table):
    _, out, _ = cli("evaluate", query_run, table, "--json", "--keep-seen")
    metrics = json.loads((query_run / "metrics.json").read_bytes())
    del metrics["members"], metrics["review"], metrics["gain_from_doubling"]
    expected = {"split": "given", "baseline": None, "ece": pytest.approx(metrics["ece"], abs=1e-6)}
    assert json.loads(out) == metrics | expected


def test_mistakes_exit_2_with_one_line(cli, query_run, abstract_run, table, tmp_path):
    (tmp_path / "new.csv").write_text("text,label\n头痛,治疗方案\n牙痛,口腔\n", encoding="utf-8")
    for arguments, cause in [
        (("run", "demo", "train.epoch=1"), "train.epochs"),
        (("run", "own_data"), "data.train=FILE"),
        (("run", "own_data", f"data.train={tmp_path}/no.csv"), "no.csv"),
        (("predict", tmp_path, table), "holds no model"),
        (("predict", query_run, tmp_path / "no.csv"), "no.csv"),
        (("evaluate", query_run, tmp_path / "new.csv"), "row 3"),
        (("evaluate", abstract_run, tmp_path / "new.csv"), "model is for abstracts"),
    ]:
        code, out, error = cli(*arguments)
        if arguments[0] == "evaluate":  # it has got as far as naming the columns
            columns, error = error.split("\n", 1)
            assert columns.startswith(f"{tmp_path / 'new.csv'}: reading ")
        assert (code, out, error.count("\n")) == (2, "", 1)
        assert cause in error


def test_abstracts_come_out_as_a_page(cli, abstract_run, tmp_path):
    assert (
        cli("predict", abstract_run, ROOT / "medcls/samples/abstracts_new.txt", "-o", tmp_path / "a.html")[0]
        == 0
    )
    first_words = (ROOT / "medcls/samples/abstracts_new.txt").read_text(encoding="utf-8")[:20]
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert first_words in page and "<h1>abstracts_new.txt</h1>" in page


@pytest.mark.skipif(not EXPORTS.exists(), reason="needs the real export files")
@pytest.mark.parametrize(
    ("name", "with_text", "records"),
    [
        ("pubmed22n1115.xml.gz", 26, 30),
        ("citations.nbib", 186, 200),
        ("gambling-harms_pubmed_176.ris", 157, 176),
        ("Cohen2006_NSAIDS.csv", 358, 393),
    ],
)
def test_real_exports_come_out_whole(cli, abstract_run, name, with_text, records):
    lines = cli("predict", abstract_run, EXPORTS / name)[1].splitlines()
    assert (sum(bool(json.loads(line)["sentences"]) for line in lines), len(lines)) == (with_text, records)


def test_a_model_remembers_its_columns(cli, query_run, tmp_path):
    (tmp_path / "new.csv").write_text(
        "text,主诉,类别,科室\n咳嗽挂号,头痛吃药,甲,治疗方案\n", encoding="utf-8"
    )
    assert json.loads(cli("predict", query_run, tmp_path / "new.csv")[1])["text"] == "头痛吃药"
    assert json.loads(cli("evaluate", query_run, tmp_path / "new.csv", "--json")[1])["accuracy"] == 1
