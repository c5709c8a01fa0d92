import shutil
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import pytest
import yaml

from medcls.files import checksum
from medcls.runs.folder import REVIEW, REVIEW_CHECKSUM
from tests.faults.attempts import Fault, attempt
from tests.pubmed.conftest import heading_file, pubmed  # noqa: F401

SAVED = Path(__file__).parents[1] / "saved_models"
TRAINING = {
    "head": "prompt",
    "small_data": False,
    "precision": "fp32",
    "device": "cpu",
    "train.checkpoint_seconds": 0,
}


@dataclass
class Job:
    """A command, and what it does when nothing goes wrong."""

    command: list
    out: Path
    work: tuple  # the functions that are not start-up

    def __post_init__(self):
        diary = self.out.with_name("diary")
        code, messages = attempt(self.command, Fault(work=self.work, diary=diary))
        assert code == 0, messages
        self.lines, self.expected = diary.read_text().splitlines(), self.files()
        self.reset()

    def files(self):
        """Every byte of the output, hidden files included, but for when a workbook was saved."""
        paths = [path for path in sorted(self.out.rglob("*")) if path.is_file() and path.suffix != ".lock"]
        return {str(path.relative_to(self.out)): _content(path) for path in paths}

    def reset(self):
        shutil.rmtree(self.out, ignore_errors=True)

    def check(self):
        found = self.files()
        differing = [name for name in found | self.expected if found.get(name) != self.expected.get(name)]
        assert not differing, " ".join(differing)

    def resume(self):
        """Repeat the command, check that it ends as if nothing had happened, and give its messages."""
        code, messages = attempt(self.command)
        assert code == 0, messages
        self.check()
        self.reset()
        return "\n".join(messages)


def _content(path):
    if path.name == REVIEW_CHECKSUM:
        return path.read_text() == checksum(path.with_name(REVIEW))
    if path.suffix != ".xlsx":
        return path.read_bytes()
    with ZipFile(path) as book:
        return {name: book.read(name) for name in book.namelist() if name != "docProps/core.xml"}


def _run(folder, settings):
    words = [f"{key}={value}" for key, value in (TRAINING | settings | {"out": folder / "out"}).items()]
    work = ("cross_validate", "_ask_teachers", "train", "write", "save", "write_results")
    return Job(["run", "own_data", *words], folder / "out", work)


@pytest.fixture(scope="session")
def plain_run(tmp_path_factory, checkpoint, table):
    """Three epochs of four steps, each scored on dev."""
    settings = {"backbone": checkpoint(), "data.train": table, "data.dev": table, "data.keep_seen": True}
    return _run(tmp_path_factory.mktemp("run"), settings | {"train.epochs": 3, "train.batch_size": 30})


@pytest.fixture
def run(plain_run):
    plain_run.reset()
    return plain_run


@pytest.fixture
def staged_run(tmp_path, checkpoint, table):
    """Two folds and then every row, each with a teacher and a student."""
    settings = {"backbone": checkpoint(), "data.train": table, "data.folds": 2, "train.max_steps": 4}
    return _run(tmp_path, settings | {"teaching.members": 1, "teaching.tfidf": 0.3, "teaching.splices": 0.5})


@pytest.fixture(scope="session")
def whole_study(tmp_path_factory, checkpoint, table):
    folder = tmp_path_factory.mktemp("study")
    settings = {"backbone": checkpoint(), "data.train": str(table), "data.holdout": 0.2, "train.max_steps": 4}
    content = {"settings": TRAINING | settings | {"out": str(folder / "out")}, "axes": {"seed": [1, 2]}}
    (folder / "study.yaml").write_text(yaml.safe_dump(content))
    return Job(
        ["study", folder / "study.yaml"], folder / "out", ("run_cell", "train", "write_results", "_report")
    )


@pytest.fixture
def study(whole_study):
    whole_study.reset()
    return whole_study


@pytest.fixture
def corpus(pubmed, heading_file, tmp_path):  # noqa: F811
    pubmed.add(range(1, 101))
    pubmed.limited = False
    options = ["--size", 64, "--heading-map", heading_file, "--eutils-url", pubmed.url]
    out = tmp_path / "out"  # it holds the corpus, and the store beside it
    return Job(["corpus", "-o", out / "corpus", *options], out, ("_download", "add", "write_corpus"))


@pytest.fixture(params=["labels", "labels.csv"])
def labelling(request, tmp_path, table):
    """Three files, into a folder or into one file."""
    (inputs := tmp_path / "in").mkdir()
    for number in range(3):
        rows = table.read_bytes().splitlines(keepends=True)
        (inputs / f"{number}.csv").write_bytes(b"".join([rows[0], *rows[1 + 10 * number :]]))
    options = ["--text-column", "主诉", "--precision", "fp32", "--device", "cpu"]
    command = ["predict", SAVED / "v1_queries", inputs, *options, "-o", tmp_path / "out" / request.param]
    return Job(command, tmp_path / "out", ("_write", "add", "publish"))
