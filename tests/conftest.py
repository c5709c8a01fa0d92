import csv
import logging
import random
from functools import cache

import pytest

from tests import tiny

CUES = {"治疗方案": "吃药", "医疗费用": "价钱", "就医建议": "挂号"}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """checkpoint(kind, **options) is the folder of a tiny backbone."""

    @cache
    def write(kind="ernie_health", **options):
        return str(tiny.write_checkpoint(tmp_path_factory.mktemp(kind) / "backbone", kind, **options))

    return write


@pytest.fixture(scope="session")
def queries():
    """(texts, labels): noise around one telling word, which a tiny untrained encoder can learn to find."""
    draw = random.Random(0)
    labels = [list(CUES)[index % 3] for index in range(120)]
    noise = ["".join(draw.choices("头痛发热咳嗽腹泻孩子老人今天", k=draw.randint(2, 8))) for _ in labels]
    return [text[:2] + CUES[label] + text[2:] for text, label in zip(noise, labels, strict=True)], labels


@pytest.fixture(scope="session")
def table(tmp_path_factory, queries):
    path = tmp_path_factory.mktemp("data") / "clinic.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("主诉", "科室"), *zip(*queries, strict=True)])
    return path


@pytest.fixture
def cli(capsys):
    """cli(*arguments) runs the command in this process, and gives its exit code, stdout and stderr."""
    from medcls import progress
    from medcls.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    display = progress.display.get()
    yield run
    progress.display.set(display)


@pytest.fixture(autouse=True)
def library_logging():
    """Undo the command line's logging set-up, which would hide messages from later tests."""
    yield
    logger = logging.getLogger("medcls")
    logger.handlers, logger.propagate = [logging.NullHandler()], True
    logger.setLevel(logging.NOTSET)
