"""The tasks, and the rows drawn from them. Standard library only: SetFit has its own Python."""

import csv
import json
import random
from pathlib import Path

TASKS = {
    "kuake_qic": "zh",
    "cmid4": "zh",
    "triage_im": "zh",
    "covid_q": "en",
    "health_advice": "en",
    "ohsumed23": "en",
    "cohen_ccb": "en",
}
BACKBONES = {"zh": "google-bert/bert-base-chinese", "en": "sentence-transformers/all-MiniLM-L6-v2"}
SIZES, DRAWS = (64, 300), (1, 2)
VALIDATION_ROWS = 300

Row = tuple[str, str]  # text, label


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".json":
            return [(row["query"], row["label"]) for row in json.load(file)]
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def task_files(data: Path, task: str) -> tuple[Path, Path]:
    """The training file and the test file. KUAKE-QIC's test labels are secret, so its dev file stands in."""
    if task == "kuake_qic":
        return data / task / "KUAKE-QIC_train.json", data / task / "KUAKE-QIC_dev.json"
    return data / "suite" / task / "train.csv", data / "suite" / task / "test.csv"


def draw(rows: list[Row], size: int, seed: int) -> tuple[list[Row], list[Row]]:
    """`size` rows at random, with at least one of each label; and validation rows from outside them."""
    shuffled = random.Random(seed).sample(rows, len(rows))
    firsts = {label: at for at, (_, label) in reversed(list(enumerate(shuffled)))}.values()
    order = sorted(range(len(rows)), key=lambda at: at not in firsts)
    return [shuffled[at] for at in sorted(order[:size])], [
        shuffled[at] for at in order[size : size + VALIDATION_ROWS]
    ]


def write_draws(data: Path, folder: Path) -> None:
    """For each task, size and draw, a folder such as `covid_q-64-1` with train, validation and test files."""
    for task in TASKS:
        train, test = map(read_rows, task_files(data, task))
        for size in SIZES:
            for seed in DRAWS:
                (own := folder / f"{task}-{size}-{seed}").mkdir(parents=True, exist_ok=True)
                for name, rows in zip(
                    ("train", "validation", "test"), (*draw(train, size, seed), test), strict=True
                ):
                    with (own / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                        csv.writer(file).writerows([("text", "label"), *rows])
