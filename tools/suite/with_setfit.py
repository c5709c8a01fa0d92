"""SetFit on the draws: `PYTHON -m tools.suite.with_setfit OUT DRAW_FOLDER...`, where PYTHON has setfit."""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from tools.suite.draws import BACKBONES, TASKS, read_rows

ROUNDS, BATCH_SIZE = 20, 16  # the SetFit paper's; the library's default pairs every row with every other
# On BERT base or on long texts a step takes seconds, so those tasks are capped: (steps, tokens).
CAPS = dict.fromkeys(("kuake_qic", "cmid4", "ohsumed23", "cohen_ccb"), (60, 256)) | {"triage_im": (30, 128)}
UNCAPPED = (sys.maxsize, 256)  # the paper's length, and MiniLM's own


def run(draw: Path, out: Path) -> None:
    task, _, seed = draw.name.split("-")
    texts, labels = zip(*read_rows(draw / "train.csv"), strict=True)
    names, wanted = sorted(set(labels)), math.ceil(2 * ROUNDS * len(texts) / BATCH_SIZE)
    most_steps, max_length = CAPS.get(task, UNCAPPED)
    steps, bf16 = min(wanted, most_steps), torch.cpu._is_avx512_bf16_supported()
    started = time.process_time()
    model = SetFitModel.from_pretrained(BACKBONES[TASKS[task]])
    model.model_body.max_seq_length = max_length
    with tempfile.TemporaryDirectory() as scratch, torch.autocast("cpu", enabled=bf16, cache_enabled=False):
        settings = TrainingArguments(
            scratch,
            batch_size=BATCH_SIZE,
            num_iterations=ROUNDS,
            max_steps=steps,
            max_length=max_length,
            seed=int(seed),
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        rows = {"text": [text.lower() for text in texts], "label": list(map(names.index, labels))}
        Trainer(model, settings, train_dataset=Dataset.from_dict(rows)).train()
        seconds, scores = time.process_time() - started, {}
        for split in ("validation", "test"):
            held = [text.lower() for text, _ in read_rows(draw / f"{split}.csv")]  # as medcls reads them
            scores[split] = np.log(model.predict_proba(held, as_numpy=True)) if held else np.empty(0)
    np.savez(out, labels=names, seconds=seconds, steps=steps, wanted_steps=wanted, **scores)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for draw in map(Path, sys.argv[2:]):
        if not (out := folder / f"{draw.name}.npz").exists():
            run(draw, out)
