"""What a run leaves beside its model: predictions, a report and metrics."""

import json
import logging
import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import compress
from operator import or_
from pathlib import Path
from typing import Any

from medcls.data import DataFiles, read, write_predictions, write_submission
from medcls.data.seen import Seen
from medcls.families.saved import GROUPS_FILE, SAMPLE_FILE, read_seen_patients
from medcls.files import atomic, write_json, write_text
from medcls.fitting import ScoreCache
from medcls.fitting.blending import member_scores
from medcls.fitting.fit import fit
from medcls.fitting.members import PROBE, Member
from medcls.fitting.validation import group_numbers
from medcls.inference import Model
from medcls.inference.explaining import TimedExplainer
from medcls.recipe import make_recipe
from medcls.report import write_run_report
from medcls.report.card import HOW_MEASURED, write_card
from medcls.runs.advice import advice
from medcls.runs.earlier import since
from medcls.runs.folder import NEXT
from medcls.runs.scoring import cautions, headlines, score, scored_rows
from medcls.targets import Answers
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

BASELINE = "tfidf"
SAMPLE_SEGMENTS = 1000
EXPLAINING_SHARE = 0.05  # of the training time, for the report's errors


def write_results(
    model: Model,
    answers: Answers,
    members: Mapping[str, Member],
    plan: Plan,
    files: DataFiles,
    folder: Path,
    review: Mapping[str, int] | None,
) -> None:
    splits, target = plan.splits, plan.target
    file = {"test": files.test, "dev": files.dev, "none": None}.get(splits.reported_as, files.train)
    metrics = score(model, splits.reported, splits.reported_as, file, answers) | {"left_out": splits.left_out}
    if len(members) > 1:
        metrics["members"] = member_scores(plan, members)
    if splits.only_names:
        metrics["only_names"] = True
    elif metrics["count"] and plan.recipe.head != BASELINE:
        metrics["baseline"] = _baseline(plan)
    known = scored_rows(target, truth := target.truth(splits.reported), answers)
    if review:
        metrics["review"] = review
    if (probe := members.get(PROBE)) and not math.isnan(probe.doubling):
        metrics["gain_from_doubling"] = probe.doubling
    if folder.name == NEXT:
        groups = group_numbers(splits.reported)
        metrics["earlier"] = since(folder.parent, target, splits.reported, answers, known, groups)
    write_predictions(target.predictions(splits.reported, answers), folder / "predictions.jsonl")
    if files.submission and file != files.train and (submission := list(read(files.submission))):
        logger.info("Labelling %s records for %s.", f"{len(submission):,}", files.submission.name)
        write_submission(model.predict(submission), folder / files.submission.name)

    write_text(folder / SAMPLE_FILE, "".join(f"{line}\n" for line in _training_sample(plan)))
    patients = reduce(or_, map(read_seen_patients, plan.recipe.teacher), Seen.of_groups(splits.train))
    if len(patients):
        with atomic(folder / GROUPS_FILE) as scratch:
            patients.save(scratch)

    notes = []
    trained_on = set() if splits.folds else {document.segments for document in splits.train}
    if seen := sum(document.segments in trained_on for document in splits.reported):
        notes.append(
            f"{seen:,} of the {len(splits.reported):,} scored records are also in the training data."
        )
        logger.warning("%s", notes[-1])
    title = (plan.recipe.out or folder).resolve().name
    write_card(folder, title, model.manifest, metrics, [*notes, *advice(metrics)])
    notes += cautions(metrics)
    history = json.loads((folder / "history.json").read_bytes())
    segments = list(compress(((d, at) for d in splits.reported for at in range(len(d.segments))), known))
    write_run_report(
        folder / "report.html",
        title=title,
        metrics=metrics,
        target=target,
        texts=[document.segments[at] for document, at in segments],
        truth=truth[known],
        answers=answers.take(known),
        losses=history["losses"],
        validations=history["validations"],
        recipe_yaml=(folder / "recipe.yaml").read_text(encoding="utf-8"),
        notes=[HOW_MEASURED[splits.reported_as], *notes] if splits.reported else notes,
        explain=TimedExplainer(model, segments, max(1, EXPLAINING_SHARE * model.manifest.train_seconds)),
    )
    write_json(folder / "metrics.json", metrics)  # last: it marks the run as finished


def _baseline(plan: Plan) -> dict[str, Any] | None:
    """What TF-IDF scores with the same labels, phrases and split. None if it can read none of the texts."""
    shared = plan.recipe.model_dump(include={"seed", "label_phrases"})
    # It needs no folds to calibrate on, having its own.
    splits = plan.splits if plan.splits.folds else replace(plan.splits, scored_parts=0)
    recipe = make_recipe(shared, {"head": BASELINE})
    answers = fit(replace(plan, recipe=recipe, splits=splits, backbone=None), ScoreCache()).answers
    scores = headlines(plan.target, plan.splits.reported, answers)
    return scores if scores["intervals"] else None


def _training_sample(plan: Plan) -> Iterator[str]:
    """As JSON. An int8 export takes its ranges from these, so that no scored text has a part in it."""
    train, segments = (plan.splits.only_names and plan.splits.unlabelled) or plan.splits.train, 0
    for document in random.Random(plan.recipe.seed).sample(train, min(len(train), SAMPLE_SEGMENTS)):
        texts = {"sentences": document.segments} if document.is_abstract else {"text": document.segments[0]}
        yield json.dumps(dict(document.fields) or texts | {"title": document.title}, ensure_ascii=False)
        if (segments := segments + len(document.segments)) >= SAMPLE_SEGMENTS:
            return
