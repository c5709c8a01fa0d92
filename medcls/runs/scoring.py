"""Scores a model on labelled documents, and says what was scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from medcls.data import Document, ReadOptions, read_labelled, with_titles
from medcls.data.document import CUT
from medcls.data.folds import segment_owners
from medcls.files import checksum
from medcls.inference import Model
from medcls.runs.splits import conform
from medcls.targets import Answers, Target

HEADLINES = ("accuracy", "macro_f1", "weighted_f1", "ece")


def headlines(target: Target, documents: Sequence[Document], answers: Answers) -> dict[str, Any]:
    """The main scores, and their 95% intervals."""
    if not (known := target.known(truth := target.truth(documents))).any():
        return dict.fromkeys((*target.headlines, "intervals"))
    labelled, owners = (truth[known], answers.take(known)), segment_owners(documents)[known]
    return {**target.measure(*labelled), "intervals": target.intervals(*labelled, owners)}


def score(
    model: Model, documents: Sequence[Document], split: str, file: Path | None, answers: Answers | None = None
) -> dict[str, Any]:
    """The keys of `metrics.json`. `answers` stand in for the model's, where a run already has them."""
    answers, manifest, target = answers or model.answers(documents), model.manifest, model.manifest.target
    known = target.known(truth := target.truth(documents))
    return {
        **headlines(target, documents, answers),
        "baseline": None,  # a run adds it, having the training data
        "train_seconds": manifest.train_seconds,
        "split": split,
        "file": file and file.name,
        "sha256": file and checksum(file),
        "count": int(known.sum()),
        "trimmed": int((answers.notes == CUT).sum()),
        **{key: manifest.recipe[key] for key in ("backbone", "head", "seed")},
        "per_class": target.per_class(truth[known], answers.take(known)) if known.any() else {},
    }


def evaluate(
    model: Model, file: Path, options: ReadOptions, ignore: Sequence[str] = (), titles: Path | None = None
) -> dict[str, Any]:
    return score(model, read_to_score(model, file, options, ignore, titles), "given", file)


def read_to_score(
    model: Model, file: Path, options: ReadOptions, ignore: Sequence[str], titles: Path | None
) -> list[Document]:
    options = replace(options, familiar=model.manifest.columns)
    documents = conform(read_labelled(file, options), model.manifest.labels, model.manifest.abstracts, ignore)
    return with_titles(documents, titles) if titles else documents


def summary(metrics: dict[str, Any]) -> str:
    names = [name for name in metrics if name in HEADLINES]
    if not metrics["count"]:
        return "No labelled data was left to score on."
    scores = "  ".join(f"{name} {metrics[name]:.4f}" for name in names)
    split = "" if metrics["split"] == "given" else f", {metrics['split']}"
    trimmed = f", {metrics['trimmed']} trimmed" if metrics["trimmed"] else ""
    model = metrics["backbone"] or metrics["head"]
    source = f"{metrics['count']:,} labels of {metrics['file']}{split}{trimmed}"
    lines = [scores]
    if bounds := metrics.get("intervals"):  # older run folders have neither
        lines.append(
            "95% intervals: "
            + "  ".join(f"{name} {bounds[name][0]:.3f}-{bounds[name][1]:.3f}" for name in names)
        )
    if baseline := metrics.get("baseline"):
        lines.append("TF-IDF baseline: " + "  ".join(f"{name} {baseline[name]:.4f}" for name in names))
    return "\n".join([*lines, f"{source}; {model}, seed {metrics['seed']}"])
