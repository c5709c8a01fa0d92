"""How well `medcls check` finds labels that were flipped on purpose.

python tools/measure_mislabels.py TRAIN_FILE...
"""

import random
import sys
import time
from dataclasses import replace

import numpy as np

from medcls.data import Document, read_labelled
from medcls.fitting.suspects import find_suspects

FLIPPED, SEEDS, SMALL = 0.05, (1, 2, 3), 300


def trial(documents: list[Document], size: int, seed: int) -> list[float]:
    """A flipped row takes the label of a random row of another class, so rare labels stay rare."""
    draw = random.Random(seed)
    rows = [replace(document, id=str(i)) for i, document in enumerate(draw.sample(documents, size))]
    count, given = round(FLIPPED * size), [row.labels for row in rows]
    for i in range(count):
        rows[i] = replace(rows[i], labels=draw.choice([labels for labels in given if labels != given[i]]))
    draw.shuffle(rows)
    started = time.process_time()
    hits = np.array([int(suspect.document.id) < count for suspect in find_suspects(rows)])
    seconds = time.process_time() - started
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    average = precision[hits].sum() / count  # a flipped row that is not listed counts as 0
    return [
        hits[:10].sum() / 10,
        hits[:count].sum() / count,
        average,
        hits.sum() / count,
        len(hits) / size,
        seconds,
    ]


if __name__ == "__main__":
    print("file, rows: precision at 10, precision at k, average precision, recall, share listed, CPU seconds")
    for file in sys.argv[1:]:
        documents = read_labelled(file)
        for size in (len(documents), min(SMALL, len(documents))):
            trials = np.array([trial(documents, size, seed) for seed in SEEDS])
            figures = (f"{column.mean():.2f} ± {column.std(ddof=1):.2f}" for column in trials.T)
            print(f"{file}, {size}: {', '.join(figures)}", flush=True)
