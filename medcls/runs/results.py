"""What a run leaves beside its model: predictions, a report and metrics."""

import json
import logging
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

from medcls.data import Splits as DataFiles
from medcls.data import read, write_predictions, write_submission
from medcls.fitting import ScoreCache
from medcls.fitting.fit import fit
from medcls.inference import Model
from medcls.recipe import make_recipe
from medcls.report import write_run_report
from medcls.runs.folder import write_json
from medcls.runs.scoring import headlines, score
from medcls.targets import Answers
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

BASELINE = "tfidf"
NOTES = {
    "dev": "These scores come from the dev file, which also chose the checkpoint and the temperature.",
    "held-out": "These scores come from rows held out of the training file, and so never trained on.",
    "cross-validation": "Each row was scored by a model that was trained without it. "
    "The saved model was trained on every row.",
}


def write_results(model: Model, answers: Answers, plan: Plan, files: DataFiles, folder: Path) -> None:
    splits, target = plan.splits, plan.target
    file = {"test": files.test, "dev": files.dev, "none": None}.get(splits.reported_as, files.train)
    metrics = score(model, splits.reported, splits.reported_as, file, answers)
    if metrics["count"] and plan.recipe.head != BASELINE:
        metrics["baseline"] = _baseline(plan)
    write_predictions(target.predictions(splits.reported, answers), folder / "predictions.jsonl")
    if files.submission and file != files.train and (submission := list(read(files.submission))):
        logger.info("Labelling %s records for %s.", f"{len(submission):,}", files.submission.name)
        write_submission(model.predict(submission), folder / files.submission.name)

    notes = [NOTES[splits.reported_as]] if splits.reported_as in NOTES else []
    trained_on = set() if splits.folds else {document.segments for document in splits.train}
    if seen := sum(document.segments in trained_on for document in splits.reported):
        logger.warning(
            "%d of the %d scored records are also in the training data.", seen, len(splits.reported)
        )
        notes.append(f"{seen:,} of the scored records are also in the training data.")
    if plan.recipe.teacher and file == files.train:
        notes.append("If the teacher was trained on the scored rows, these scores are too high.")
    if trimmed := metrics["trimmed"]:
        notes.append(f"{trimmed:,} of the scored texts were trimmed to fit max_length.")
    history = json.loads((folder / "history.json").read_bytes())
    known = target.known(truth := target.truth(splits.reported))
    write_run_report(
        folder / "report.html",
        title=folder.resolve().name,
        metrics=metrics,
        labels=target.labels,
        texts=list(compress((text for document in splits.reported for text in document.segments), known)),
        truth=truth[known],
        probabilities=answers.probabilities[known],
        losses=history["losses"],
        validations=history["validations"],
        recipe_yaml=(folder / "recipe.yaml").read_text(encoding="utf-8"),
        notes=notes,
    )
    write_json(folder / "metrics.json", metrics)  # last: it marks the run as finished


def _baseline(plan: Plan) -> dict[str, Any]:
    """What TF-IDF scores with the same labels, phrases and split."""
    shared = plan.recipe.model_dump(include={"seed", "label_phrases"})
    _, _, answers = fit(replace(plan, recipe=make_recipe(shared, {"head": BASELINE})), ScoreCache())
    return headlines(plan.target, plan.splits.reported, answers)
