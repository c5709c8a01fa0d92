"""Every verb reads a table as Chinese Excel saves it just as it reads the clean one."""

import json
import re
from pathlib import Path

import pytest

MODEL = Path(__file__).parents[1] / "saved_models" / "v1_queries"


@pytest.fixture
def files(tmp_path, queries):
    labels = json.loads((MODEL / "manifest.json").read_bytes())["labels"]
    rows = [(f"00{n}", f'"{text}\n{n}"', labels[n % len(labels)]) for n, text in enumerate(queries[0][:18])]
    clean, saved = tmp_path / "clean.csv", tmp_path / "saved.csv"
    clean.write_text("id,text,label\n" + "\n".join(map(",".join, rows)), encoding="utf-8")
    table = "门诊记录;;\n\nID;Text;LABEL\n" + " \n;;\n".join(map(";".join, rows))
    saved.write_text(table, encoding="gbk", newline="\r\n")
    return clean, saved


@pytest.mark.parametrize("verb", [("predict", MODEL), ("evaluate", MODEL), ("check",)], ids=lambda v: v[0])
def test_the_verbs_that_take_a_file(cli, files, verb):
    clean, saved = files
    expected, found = cli(*verb, clean), cli(*verb, saved, "--encoding", "gbk")
    results = [
        [line for line in out.splitlines() if not re.search(r"\.csv| = |row \d", line)]
        for _, out, _ in (expected, found)
    ]
    assert (expected[0], found[0]) == (0, 0)
    assert results[0] and results[0] == results[1]
    code, out, error = cli(*verb, saved)
    assert code == 2 and "--encoding" in out + error


def test_run(cli, files, checkpoint, tmp_path):
    def run(path, *overrides):
        out = tmp_path / f"{path.stem}{len(overrides)}"
        settings = f"backbone={checkpoint()}", f"data.train={path}", "train.max_steps=2", f"out={out}"
        code, _, error = cli("run", "own_data", *settings, *overrides)
        return error if code else (out / "predictions.jsonl").read_bytes()

    clean, saved = files
    assert run(saved, "data.encoding=gbk") == run(clean)
    assert "data.encoding" in run(saved)
