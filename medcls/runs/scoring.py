"""Scores a model on labelled documents, and says what was scored."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document, ReadOptions, read_labelled, with_titles
from medcls.files import checksum
from medcls.inference import Model
from medcls.inference.model import label_indices
from medcls.runs.splits import conform

logger = logging.getLogger(__name__)

HEADLINES = ("accuracy", "macro_f1", "weighted_f1", "ece")


@dataclass(frozen=True)
class Scored:
    metrics: dict[str, Any]
    truth: np.ndarray  # [segments]; -1 where there is no label to compare with
    probabilities: np.ndarray  # [segments, labels]


def score(model: Model, documents: Sequence[Document], split: str, file: Path | None) -> Scored:
    from medcls.metrics import measure, per_class

    manifest, trimmed_before = model.manifest, model.scorer.trimmed
    truth, probabilities = label_indices(documents, manifest.labels), model.probabilities(documents)
    known = truth >= 0
    labelled = truth[known], probabilities[known]
    metrics = {
        **(measure(*labelled) if known.any() else dict.fromkeys(HEADLINES)),
        "train_seconds": manifest.train_seconds,
        "split": split,
        "file": file and file.name,
        "sha256": file and checksum(file),
        "count": int(known.sum()),
        "trimmed": model.scorer.trimmed - trimmed_before,
        **{key: manifest.recipe[key] for key in ("backbone", "head", "seed")},
        "per_class": per_class(*labelled, manifest.labels) if known.any() else {},
    }
    return Scored(metrics, truth, probabilities)


def evaluate(
    model: Model, file: Path, options: ReadOptions, ignore: Sequence[str] = (), titles: Path | None = None
) -> dict[str, Any]:
    """The keys of `metrics.json`, for any labelled file."""
    options = replace(options, familiar=model.manifest.columns)
    documents = conform(read_labelled(file, options), model.manifest.labels, model.manifest.abstracts, ignore)
    return score(model, with_titles(documents, titles) if titles else documents, "given", file).metrics


def summary(metrics: dict[str, Any]) -> str:
    if not metrics["count"]:
        return "No labelled data was left to score on."
    scores = "  ".join(f"{name} {metrics[name]:.4f}" for name in HEADLINES)
    split = "" if metrics["split"] == "given" else f", {metrics['split']}"
    trimmed = f", {metrics['trimmed']} trimmed" if metrics["trimmed"] else ""
    model = metrics["backbone"] or metrics["head"]
    source = f"{metrics['count']:,} labels of {metrics['file']}{split}{trimmed}"
    return f"{scores}\n{source}; {model}, seed {metrics['seed']}"
