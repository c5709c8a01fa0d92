"""The model card: what a model does, what it learnt from, and how its scores were measured."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from medcls.files import write_text
from medcls.inference import Manifest
from medcls.inference.manifest import CARD_FILE
from medcls.metrics import headline_order
from medcls.report.table import Table, escaped, markdown

HOW_MEASURED = {
    "test": "These scores come from a test file, which had no part in training.",
    "dev": "These scores come from the dev file, which also chose the checkpoint and the temperature.",
    "held-out": "These scores come from rows held out of the training file, and so never trained on.",
    "cross-validation": "Each row was scored by a model that was trained without it. "
    "The saved model was trained on every row.",
}
UNMEASURED = "No text was labelled, so the model's accuracy is unmeasured: label some to find out."
UNCALIBRATED = "The model was made from the labels' names alone, and its scores are not calibrated."


def write_card(
    folder: Path, title: str, manifest: Manifest, metrics: Mapping[str, Any] | None, notes: Sequence[str]
) -> None:
    """`metrics` are the keys of metrics.json, if the model came from a run."""
    facts = "\n".join(f"- **{name}:** {escaped(fact)}" for name, fact in _facts(manifest))
    notes = [*caveats(metrics), *notes] if metrics else notes
    parts = [f"# {escaped(title)}", facts, "## Scores", _scores(metrics), *map(escaped, notes)]
    write_text(folder / CARD_FILE, "\n\n".join(parts) + "\n")


def caveats(metrics: Mapping[str, Any]) -> list[str]:
    """What a reader of the scores must know besides. Older runs lack some of the keys."""
    counted = {
        "left_out": "more were left out: the training data has them, a near-copy or the same patient.",
        "trimmed": "of the scored texts were trimmed to fit max_length.",
        "unreadable": "more were not scored: they are in a script that the model cannot read.",
    }
    said = [f"{metrics[key]:,} {what}" for key, what in counted.items() if metrics.get(key)]
    if metrics.get("only_names"):
        said.append(UNCALIBRATED if metrics["count"] else f"{UNMEASURED} {UNCALIBRATED}")
    elif metrics.get("calibrated") is False:
        said.append(
            "The model is not calibrated: no rows were set aside for that, so its scores may be too sure."
        )
    if metrics.get("review", {}).get("picked") and metrics["split"] in ("cross-validation", "held-out"):
        said.append("A review picks hard rows, so these scores understate the model's on the whole table.")
    return said


def _facts(manifest: Manifest) -> Iterator[tuple[str, str]]:
    recipe, unit = manifest.recipe, "abstracts" if manifest.abstracts else "texts"
    if manifest.abstracts:
        yield "Task", "one label for each sentence of an abstract"
    else:
        yield "Task", f"{'any number of labels' if manifest.several_labels else 'one label'} for each text"
    yield "Labels", ", ".join(manifest.labels)
    yield "Kind", _kind(manifest)
    if backbone := recipe.get("backbone"):
        yield "Backbone", f"{backbone}, {recipe['layers']} layers"
    if manifest.trained_on:
        labelled, unlabelled = manifest.trained_on
        others = f", and {unlabelled:,} without labels" if unlabelled else ""
        yield "Trained on", f"{labelled:,} labelled {unit}{others}, with seed {recipe['seed']}"


def _kind(manifest: Manifest) -> str:
    if manifest.blend:
        return "a prompt blended with a probe"
    return "a fine-tuned backbone" if manifest.recipe.get("head") == "linear" else manifest.kind


def _scores(metrics: Mapping[str, Any] | None) -> str:
    if not (metrics and metrics["count"]):
        return "None were measured. `medcls evaluate` scores the model on a labelled file."
    bounds, baseline = metrics.get("intervals"), metrics.get("baseline")  # older runs have neither
    rows = [
        [
            name,
            f"{metrics[name]:.3f}",
            "{:.3f} to {:.3f}".format(*bounds[name]) if bounds else None,
            f"{baseline[name]:.3f}" if baseline else None,
        ]
        for name in headline_order(metrics)
    ]
    how = (
        f"{HOW_MEASURED[metrics['split']]} {metrics['count']:,} answers were scored, from {metrics['file']}."
    )
    header = ["Score", "This model", "95% interval", "TF-IDF"]
    return markdown(Table("scores", "Scores", header, rows, 1, how)).rstrip()
