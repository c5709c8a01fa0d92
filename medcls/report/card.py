"""The model card: what a model does, what it learnt from, and how its scores were measured."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from medcls.files import atomic
from medcls.inference import Manifest
from medcls.inference.manifest import CARD_FILE
from medcls.metrics import headline_order

HOW_MEASURED = {
    "test": "These scores come from a test file, which had no part in training.",
    "dev": "These scores come from the dev file, which also chose the checkpoint and the temperature.",
    "held-out": "These scores come from rows held out of the training file, and so never trained on.",
    "cross-validation": "Each row was scored by a model that was trained without it. "
    "The saved model was trained on every row.",
}
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|\b_|_\b")


def write_card(
    folder: Path, title: str, manifest: Manifest, metrics: Mapping[str, Any] | None, notes: Sequence[str]
) -> None:
    """`metrics` are the keys of metrics.json, if the model came from a run."""
    facts = "\n".join(f"- **{name}:** {fact}" for name, fact in _facts(manifest))
    parts = [f"# {_as_text(title)}", facts, "## Scores", *_scores(metrics), *map(_as_text, notes)]
    with atomic(folder / CARD_FILE) as scratch:
        scratch.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


def _facts(manifest: Manifest) -> Iterator[tuple[str, str]]:
    recipe, unit = manifest.recipe, "abstracts" if manifest.abstracts else "texts"
    if manifest.abstracts:
        yield "Task", "one label for each sentence of an abstract"
    else:
        yield "Task", f"{'any number of labels' if manifest.several_labels else 'one label'} for each text"
    yield "Labels", ", ".join(map(_as_text, manifest.labels))
    yield "Kind", "a prompt blended with a probe" if manifest.blend else manifest.kind
    if backbone := recipe.get("backbone"):
        yield "Backbone", f"{_as_text(backbone)}, {recipe['layers']} layers"
    if manifest.trained_on:
        labelled, unlabelled = manifest.trained_on
        others = f", and {unlabelled:,} without labels" if unlabelled else ""
        yield "Trained on", f"{labelled:,} labelled {unit}{others}, with seed {recipe['seed']}"


def _scores(metrics: Mapping[str, Any] | None) -> Iterator[str]:
    if not (metrics and metrics["count"]):
        yield "None were measured. `medcls evaluate` scores the model on a labelled file."
        return
    rows = ["| Score | This model | 95% interval | TF-IDF |", "|---|---|---|---|"]
    bounds, baseline = metrics.get("intervals"), metrics.get("baseline")  # older runs have neither
    for name in headline_order(dict(metrics)):
        interval = "{:.3f} to {:.3f}".format(*bounds[name]) if bounds else ""
        tfidf = f"{baseline[name]:.3f}" if baseline else ""
        rows.append(f"| `{name}` | {metrics[name]:.3f} | {interval} | {tfidf} |")
    yield "\n".join(rows)
    scored = f"{metrics['count']:,} answers were scored, from {_as_text(metrics['file'])}."
    yield f"{HOW_MEASURED[metrics['split']]} {scored}"


def _as_text(text: str) -> str:
    """A user's words, on one line, which Markdown must not take for a link, an image or a tag."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
