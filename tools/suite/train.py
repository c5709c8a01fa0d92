"""The draws as a study. Each run is scored on its validation rows, and keeps its model for the test files."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from medcls.fitting import blending
from medcls.study import load_study, run_study
from tools.suite.draws import BACKBONES, TASKS, read_rows

METHODS: dict[str, dict[str, Any]] = {
    "auto": {"head": "auto"},  # its members are the probe and one prompt training
    "probe": {"head": "probe"},
    "fine-tuning": {"head": "linear", "data.calibration": 0},
    "tfidf": {"head": "tfidf", "backbone": None},
}


def train(draws: Sequence[Path], methods: Sequence[str], folder: Path, overrides: dict[str, Any]) -> str:
    """The study's table of scores."""
    levels = {}
    for draw in draws:
        level = {"data.train": str(draw / "train.csv"), "backbone": BACKBONES[TASKS[draw.name.split("-")[0]]]}
        if read_rows(draw / "validation.csv"):  # a draw of a whole task is cross-validated
            level |= {"data.test": str(draw / "validation.csv")}
        for method in methods:
            levels[f"{draw.name}-{method}"] = level | METHODS[method] | overrides
    study = {
        "title": "Few labels, on validation rows",
        "settings": {"recipe": "own_data", "data.keep_seen": True},
        "axes": {"run": levels},
        "metric": "macro_f1",
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    (file := folder.with_suffix(".yaml")).write_text(yaml.safe_dump(study, sort_keys=False), encoding="utf-8")
    time.monotonic = time.process_time  # so that every time in a run is in CPU seconds, as SetFit's are
    blending.LEAST_SHARE = 0  # both members are saved, for the test files; the tables apply the real rule
    return run_study(load_study(file, {"out": str(folder)}), keep_models=True).summary
