"""`medcls study --dry-run`, with every host on loopback."""

from dataclasses import replace

import pytest

from medcls.data import DATASETS
from medcls.data.datasets import Download
from medcls.study import estimate, load_study, preview_study, run_study
from tests.models.backbones.test_locate import ERNIE, server  # noqa: F401

pytestmark = pytest.mark.usefixtures("slow_machine")


@pytest.fixture
def slow_machine(monkeypatch):
    """On which a tiny backbone's arithmetic outweighs all else."""
    monkeypatch.setattr(estimate, "pace", lambda *_: estimate.Pace("CPU", 1e3))


@pytest.fixture
def unfetched_queries(server, monkeypatch, tmp_path):  # noqa: F811
    (server.folder / "queries.zip").write_bytes(b"x" * 3_000_000)
    download = Download(f"http://127.0.0.1:{server.server_port}/queries.zip", members=("a.json",))
    monkeypatch.setitem(DATASETS, "kuake_qic", replace(DATASETS["kuake_qic"], downloads=(download,)))
    monkeypatch.setenv("MEDCLS_HOME", str(tmp_path / "home"))


def test_a_dry_run_lists_the_runs_and_writes_nothing(cli, tmp_path, data_root, checkpoint):
    given = f"data.dir={data_root}", f"backbone={checkpoint()}", "seed=1,2", f"out={tmp_path / 'out'}"
    code, out, messages = cli("study", "paper1_seeds", "--dry-run", "task=KUAKE-QIC", *given)
    names, folders = zip(*(line.split("\t") for line in out.splitlines()), strict=True)
    assert code == 0 and len(set(folders)) == 4 and not (tmp_path / "out").exists()
    assert names[0] == f"task=KUAKE-QIC backbone={checkpoint()} paradigm=fine-tuning seed=1"
    assert messages.startswith("Runs: 4 to train.\nTime: roughly") and messages.endswith("Downloads: none.\n")


def test_downloads_are_sized_and_not_made(server, unfetched_queries, tmp_path):  # noqa: F811
    study = load_study("paper1_templates", {"backbone": [ERNIE, "lab/tiny"], "label_words": {"其他": "别的"}})
    preview = preview_study(study)
    size = sum((server.folder / name).stat().st_size for name in ("vocab.txt", "model_state.pdparams"))
    assert list(preview.problems.values()) == [[cell.name for cell in study.cells if ERNIE in cell.name]]
    assert preview.downloads == {"kuake_qic": 3_000_000, "lab/tiny": size} and len(preview.seconds) == 4
    assert server.requests.count(f"{ERNIE}.pdparams") == 1  # though four runs lack it

    (server.folder / "model_state.pdparams").rename(server.folder / f"{ERNIE}.pdparams")
    assert preview_study(load_study("paper1_templates")).downloads[ERNIE] == size
    assert "model_state.pdparams" not in server.requests
    assert not (tmp_path / "paddlenlp").exists() and not (tmp_path / "home").exists()


def test_the_time_follows_the_work_on_data_that_is_not_yet_here(unfetched_queries, checkpoint):
    def seconds(**settings):
        given = {"backbone": checkpoint(layers=7), "template": "{text}{label}", "train.epochs": 20}
        given |= {key.replace("__", "."): value for key, value in settings.items()}
        (found,) = preview_study(load_study("paper1_templates", given)).seconds.values()
        return found

    usual = seconds()
    assert seconds(train__epochs=40) / usual == pytest.approx(2, 0.02)
    assert seconds(data__fraction=0.25) / usual == pytest.approx(0.25, 0.03)
    assert seconds(train__max_steps=20 * 6931 // 16) / usual == pytest.approx(1, 0.02)
    assert seconds(train__freeze=4) < 0.5 * usual < usual < seconds(template="{text}属于哪一种意图{label}")


def test_all_that_is_missing_is_named_at_once(cli, write_study, tmp_path):
    levels = {"fine": {}, "deep": {"layers": 9}, "lost": {"data.train": "no.csv", "backbone": "./nowhere"}}
    code, _, messages = cli("study", write_study(axes={"run": levels, "seed": [1, 2]}), "--dry-run")
    assert code == 2 and "Runs: 2 to train, 4 cannot start." in messages
    assert "run=lost seed=1 and 1 more:\n    no.csv: No such file" in messages
    assert "'./nowhere' is not a folder" in messages and "layers is 9" in messages
    study = load_study(write_study(axes={"seed": [1]}, tests={"north": {"data.test": "north.csv"}}))
    assert "north.csv" in next(iter(preview_study(study).problems))


def test_finished_runs_take_no_time(write_study):
    path = write_study(axes={"head": ["tfidf"], "seed": [1, 2]})
    run_study(load_study(path, {"seed": 1}))
    preview = preview_study(load_study(path))
    assert (preview.finished, list(preview.seconds)) == (["head=tfidf seed=1"], ["head=tfidf seed=2"])
