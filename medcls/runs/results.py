"""What a run leaves beside its model: predictions, a report and metrics."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import write_predictions, write_submission
from medcls.inference import Model
from medcls.recipe import make_recipe
from medcls.report import write_run_report
from medcls.runs.folder import write_json
from medcls.runs.scoring import headlines, score
from medcls.runs.splits import RunData
from medcls.runs.validation import cross_validate, reported_probabilities
from medcls.training.fitting import fit
from medcls.training.plan import Plan
from medcls.training.stages import Stage

logger = logging.getLogger(__name__)

NOTES = {
    "dev": "These scores come from the dev file, which also chose the checkpoint and the temperature.",
    "held-out": "These scores come from rows held out of the training file, and so never trained on.",
    "cross-validation": "Each row was scored by a model that was trained without it. "
    "The saved model was trained on every row.",
}


def write_results(
    model: Model, probabilities: np.ndarray, plan: Plan, data: RunData, stage: Stage, folder: Path
) -> None:
    scored = score(model, data.reported, data.reported_split, data.reported_file, probabilities)
    if scored.metrics["count"] and plan.recipe.head != "tfidf":
        scored.metrics["baseline"] = _baseline(plan, data, stage)
    write_predictions(model.decide(data.reported, probabilities), folder / "predictions.jsonl")
    if data.submission and data.files.submission:
        logger.info("Labelling %s records for %s.", f"{len(data.submission):,}", data.files.submission.name)
        write_submission(model.predict(data.submission), folder / data.files.submission.name)
    history, known = json.loads((folder / "history.json").read_bytes()), scored.truth >= 0
    texts = [text for document in data.reported for text in document.segments]
    notes = [NOTES[data.reported_split]] if data.reported_split in NOTES else []
    if data.seen_in_training:
        notes.append(f"{data.seen_in_training:,} of the scored records are also in the training data.")
    if plan.recipe.teacher and data.reported_file == data.files.train:
        notes.append("If the teacher was trained on the scored rows, these scores are too high.")
    if trimmed := scored.metrics["trimmed"]:
        notes.append(f"{trimmed:,} of the scored texts were trimmed to fit max_length.")
    write_run_report(
        folder / "report.html",
        title=folder.resolve().name,
        metrics=scored.metrics,
        labels=model.manifest.labels,
        texts=[text for text, counted in zip(texts, known, strict=True) if counted],
        truth=scored.truth[known],
        probabilities=probabilities[known],
        losses=history["losses"],
        validations=history["validations"],
        recipe_yaml=(folder / "recipe.yaml").read_text(encoding="utf-8"),
        notes=notes,
    )
    write_json(folder / "metrics.json", scored.metrics)  # last: it marks the run as finished


def _baseline(plan: Plan, data: RunData, stage: Stage) -> dict[str, Any]:
    """What `head=tfidf` scores with the same labels, phrases and split."""
    shared = plan.recipe.model_dump(include={"seed", "label_phrases"})
    plan = replace(plan, recipe=make_recipe(shared, {"head": "tfidf"}))
    crossed = cross_validate(plan, data.folds, stage) if data.folds else None
    probabilities, _ = reported_probabilities(fit(plan, stage)[0], data, crossed)
    return headlines(data.reported, plan.labels, probabilities)
