"""Scores a model on labelled documents, and says what was scored."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document, ReadOptions, read_labelled, with_titles
from medcls.data.folds import segment_owners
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


def headlines(
    documents: Sequence[Document], labels: Sequence[str], probabilities: np.ndarray
) -> dict[str, Any]:
    """The four scores, and their 95% intervals."""
    from medcls.metrics import intervals, measure

    truth = label_indices(documents, labels)
    if not (known := truth >= 0).any():
        return dict.fromkeys((*HEADLINES, "intervals"))
    labelled = truth[known], probabilities[known]
    return {**measure(*labelled), "intervals": intervals(*labelled, segment_owners(documents)[known])}


def score(
    model: Model,
    documents: Sequence[Document],
    split: str,
    file: Path | None,
    probabilities: np.ndarray | None = None,
) -> Scored:
    """`probabilities` stand in for the model's, where a run already has them."""
    from medcls.metrics import per_class

    if probabilities is None:
        model.scorer.trimmed = 0
        probabilities = model.probabilities(documents)
    manifest, truth = model.manifest, label_indices(documents, model.manifest.labels)
    known = truth >= 0
    labelled = truth[known], probabilities[known]
    metrics = {
        **headlines(documents, manifest.labels, probabilities),
        "baseline": None,  # a run adds it, having the training data
        "train_seconds": manifest.train_seconds,
        "split": split,
        "file": file and file.name,
        "sha256": file and checksum(file),
        "count": int(known.sum()),
        "trimmed": model.scorer.trimmed,
        **{key: manifest.recipe[key] for key in ("backbone", "head", "seed")},
        "per_class": per_class(*labelled, manifest.labels) if known.any() else {},
    }
    return Scored(metrics, truth, probabilities)


def evaluate(
    model: Model, file: Path, options: ReadOptions, ignore: Sequence[str] = (), titles: Path | None = None
) -> dict[str, Any]:
    """The keys of `metrics.json`, for any labelled file."""
    return score(model, read_to_score(model, file, options, ignore, titles), "given", file).metrics


def read_to_score(
    model: Model, file: Path, options: ReadOptions, ignore: Sequence[str], titles: Path | None
) -> list[Document]:
    options = replace(options, familiar=model.manifest.columns)
    documents = conform(read_labelled(file, options), model.manifest.labels, model.manifest.abstracts, ignore)
    return with_titles(documents, titles) if titles else documents


def summary(metrics: dict[str, Any]) -> str:
    if not metrics["count"]:
        return "No labelled data was left to score on."
    scores = "  ".join(f"{name} {metrics[name]:.4f}" for name in HEADLINES)
    split = "" if metrics["split"] == "given" else f", {metrics['split']}"
    trimmed = f", {metrics['trimmed']} trimmed" if metrics["trimmed"] else ""
    model = metrics["backbone"] or metrics["head"]
    source = f"{metrics['count']:,} labels of {metrics['file']}{split}{trimmed}"
    lines = [scores]
    if bounds := metrics.get("intervals"):  # older run folders have neither
        lines.append(
            "95% intervals: "
            + "  ".join(f"{name} {bounds[name][0]:.3f}-{bounds[name][1]:.3f}" for name in HEADLINES)
        )
    if baseline := metrics.get("baseline"):
        lines.append("TF-IDF baseline: " + "  ".join(f"{name} {baseline[name]:.4f}" for name in HEADLINES))
    return "\n".join([*lines, f"{source}; {model}, seed {metrics['seed']}"])
