"""Labels a table in rounds from the top of review.xlsx, and compares that with labelling random rows.

python tools/measure_review.py TRAIN.csv TEST.csv FOLDER [KEY=VALUE ...]

Both files have the columns `text` and `label`. Every run is `medcls.run` with head=probe, in one folder.
"""

import csv
import random
import sys
import time
from pathlib import Path
from statistics import mean, stdev

from openpyxl import load_workbook
from sklearn.metrics import f1_score

import medcls
from medcls.models.frozen_outputs import FrozenOutputs
from medcls.recipe import parse_overrides

SEEDS, FIRST, ROUNDS, A_ROUND, AT_RANDOM = range(5), 32, 4, 37, (180, 300)


def labels_by_text(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["text"]: row["label"] for row in csv.DictReader(file)}


def main(train: Path, test: Path, folder: Path, overrides: list[str]) -> None:
    truth, tests, test_states, seconds = labels_by_text(train), labels_by_text(test), FrozenOutputs(), []
    folder.mkdir(parents=True)

    def train_on(labelled: list[str], seed: int) -> None:
        given = {text: truth[text] for text in labelled}
        with (sheet := folder / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *((text, given.get(text)) for text in truth)])
        settings = {"head": "probe", "data.train": sheet, "out": folder / "run", "seed": seed}
        start = time.process_time()
        medcls.run("own_data", settings | parse_overrides(overrides), overwrite=True)
        seconds.append(time.process_time() - start)

    def top_of_review() -> list[str]:
        book = load_workbook(folder / "run/review.xlsx", read_only=True)
        blanks = (row[0] for row in book.active.values if not row[1] and row[0] in truth)
        texts = [next(blanks) for _ in range(A_ROUND)]
        book.close()
        return texts

    def macro_f1() -> float:
        """Over all the test file's labels, some of which the model may never have been shown."""
        fitted = medcls.load(folder / "run")
        fitted.model_.scorer.kept_states = test_states  # type: ignore[attr-defined]
        return f1_score(list(tests.values()), list(map(str, fitted.predict(list(tests)))), average="macro")

    scores: dict[str, list[float]] = {}
    for seed in SEEDS:
        order = random.Random(seed).sample(list(truth), len(truth))
        train_on(labelled := order[:FIRST], seed)
        for _ in range(ROUNDS):
            train_on(labelled := labelled + top_of_review(), seed)
        scores.setdefault(f"{len(labelled)} by review", []).append(macro_f1())
        for count in AT_RANDOM:
            train_on(order[:count], seed)
            scores.setdefault(f"{count} at random", []).append(macro_f1())
    for name, own in scores.items():
        print(f"{name}: macro-F1 {mean(own):.3f} ± {stdev(own):.3f}")
    print(f"{len(truth):,} rows. CPU seconds: {seconds[0]:.1f} at first, {mean(seconds[1:]):.1f} later")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
