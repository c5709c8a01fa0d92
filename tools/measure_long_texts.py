"""Whether a label that hangs on one sentence survives when that sentence is buried in a long note.

python tools/measure_long_texts.py TRAIN TEST FILLER FOLDER [--words N] [KEY=VALUE ...]

Each text of TRAIN and TEST is put at a random place among sentences of FILLER, and the notes are written to
FOLDER. `own_data` is then run on the texts alone and on the notes, with the same overrides.
"""

import argparse
import csv
import random
from pathlib import Path

import medcls
from medcls.data import read, read_labelled
from medcls.recipe import parse_overrides


def bury(source: Path, sentences: list[str], words: int, out: Path) -> Path:
    draw = random.Random(out.name)
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for document in read_labelled(source):
            note: list[str] = []
            while sum(len(sentence.split()) for sentence in note) < words:
                note.append(draw.choice(sentences))
            note.insert(draw.randint(0, len(note)), document.segments[0].rstrip(".") + ".")
            writer.writerow([" ".join(note), document.labels[0]])
    return out


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "test", "filler", "folder"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--words", type=int, default=1300, help="1,300 are about 2,000 tokens")
    given, rest = parser.parse_known_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    filler = [sentence for abstract in read(given.filler, abstracts=True) for sentence in abstract.segments]
    alone = {"data.train": given.train, "data.test": given.test}
    notes = {
        key: bury(path, filler, given.words, given.folder / f"{key[5:]}.csv") for key, path in alone.items()
    }
    for name, files in (("alone", alone), ("notes", notes)):
        settings = {"data.calibration": 0, "data.keep_seen": True, "out": given.folder / name}
        metrics = medcls.run("own_data", settings | files | parse_overrides(rest))
        print(
            f"{name}: accuracy {metrics['accuracy']:.3f}, trained in {metrics['train_seconds']:.0f} s",
            flush=True,
        )
