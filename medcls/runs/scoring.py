"""Scores a model on labelled documents, and says what was scored."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document, ReadOptions
from medcls.data.document import CUT, UNREADABLE
from medcls.errors import MedclsError
from medcls.families.saved import load_model, read_seen
from medcls.files import checksum
from medcls.fitting.validation import group_numbers
from medcls.inference import Model
from medcls.metrics import headline_order, mostly_missed
from medcls.runs.splits import left_out_message, read_to_score
from medcls.targets import Answers, Target

logger = logging.getLogger(__name__)


def scored_rows(target: Target, truth: np.ndarray, answers: Answers) -> np.ndarray:
    """[segments]: those that have a true label, and to which the model gave an answer."""
    return target.known(truth) & (answers.notes != UNREADABLE)


def headlines(target: Target, documents: Sequence[Document], answers: Answers) -> dict[str, Any]:
    """The main scores, and their 95% intervals."""
    if not (known := scored_rows(target, truth := target.truth(documents), answers)).any():
        return dict.fromkeys((*target.headlines, "intervals"))
    labelled = truth[known], answers.take(known)
    return {
        **target.measure(*labelled),
        "intervals": target.intervals(*labelled, group_numbers(documents)[known]),
    }


def score(
    model: Model, documents: Sequence[Document], split: str, file: Path | None, answers: Answers | None = None
) -> dict[str, Any]:
    """The keys of `metrics.json`. `answers` stand in for the model's, where a run already has them."""
    answers, manifest, target = answers or model.answers(documents), model.manifest, model.manifest.target
    known = scored_rows(target, truth := target.truth(documents), answers)
    return {
        **headlines(target, documents, answers),
        "baseline": None,  # a run adds it, having the training data
        "calibrated": model.is_calibrated,
        "train_seconds": manifest.train_seconds,
        "split": split,
        "file": file and file.name,
        "sha256": file and checksum(file),
        "count": int(known.sum()),
        "left_out": 0,
        "trimmed": int((answers.notes == CUT).sum()),
        "unreadable": int((answers.notes == UNREADABLE).sum()),
        **{key: manifest.recipe[key] for key in ("backbone", "head", "seed")},
        "per_class": target.per_class(truth[known], answers.take(known)) if known.any() else {},
    }


def not_trained_on(folder: Path, documents: Sequence[Document]) -> list[Document]:
    if (seen := read_seen(folder)) is None:
        logger.warning("This model is older than the record of training rows, so those cannot be left out.")
        return list(documents)
    return list(compress(documents, ~seen.holds(documents)))


def evaluate(
    folder: Path,
    file: Path,
    options: ReadOptions,
    *,
    ignore: Sequence[str] = (),
    titles: Path | None = None,
    keep_seen: bool = False,
    device: str = "auto",
    precision: str = "auto",
) -> dict[str, Any]:
    """Score the model in `folder` on the rows of `file` that it was not trained on."""
    model = load_model(folder, device, precision)
    options = replace(options, familiar=model.manifest.columns)
    documents = read_to_score(file, model.manifest.target, options, ignore, titles)
    unseen = documents if keep_seen else not_trained_on(folder, documents)
    if left_out := len(documents) - len(unseen):
        message = f"{file}: {left_out_message(left_out, len(documents), '--keep-seen')}"
        if not unseen:
            raise MedclsError(message)
        logger.warning("%s", message)
    return score(model, unseen, "given", file) | {"left_out": left_out}


def cautions(metrics: dict[str, Any]) -> list[str]:
    """What a reader of the scores must know besides. Older run folders lack some of the keys."""
    counted = {
        "left_out": "more were left out: the training data has them, a near-copy or the same patient.",
        "trimmed": "of the scored texts were trimmed to fit max_length.",
        "unreadable": "more were not scored: they are in a script that the model cannot read.",
    }
    said = [f"{metrics[key]:,} {what}" for key, what in counted.items() if metrics.get(key)]
    if missed := mostly_missed(metrics["per_class"]):
        found = (f"{label} ({hits} of {support} found)" for label, hits, support in missed[:5])
        said.append(f"Mostly missed: {', '.join(found)}{', ...' * (len(missed) > 5)}.")
    if metrics.get("calibrated") is False:
        said.append(
            "The model is not calibrated: no rows were set aside for that, so its scores may be too sure."
        )
    return said


def summary(metrics: dict[str, Any]) -> str:
    if not metrics["count"]:
        return "\n".join(["No labelled data was left to score on.", *cautions(metrics)])
    names = headline_order(metrics)
    lines = ["  ".join(f"{name} {metrics[name]:.4f}" for name in names)]
    if bounds := metrics.get("intervals"):  # older run folders have neither
        lines.append(
            "95% intervals: "
            + "  ".join(f"{name} {bounds[name][0]:.3f}-{bounds[name][1]:.3f}" for name in names)
        )
    if baseline := metrics.get("baseline"):
        lines.append("TF-IDF baseline: " + "  ".join(f"{name} {baseline[name]:.4f}" for name in names))
    split = "" if metrics["split"] == "given" else f", {metrics['split']}"
    unit = "texts" if "micro_f1" in metrics else "labels"
    source = f"{metrics['count']:,} {unit} of {metrics['file']}{split}"
    return "\n".join(
        [
            *lines,
            f"{source}; {metrics['backbone'] or metrics['head']}, seed {metrics['seed']}",
            *cautions(metrics),
        ]
    )
