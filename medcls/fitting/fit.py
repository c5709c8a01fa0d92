"""The whole of fitting, top to bottom: cross-validate, teach, train, calibrate."""

import logging
import time
from dataclasses import replace

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_owners, split_folds
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.families.saved import load_model
from medcls.fitting import teaching
from medcls.fitting.score_cache import ScoreCache
from medcls.inference import Model
from medcls.targets import Answers, Calibration, Scores
from medcls.training.plan import History, Plan, TrainingSet

logger = logging.getLogger(__name__)


def fit(plan: Plan, cache: ScoreCache) -> tuple[Model, History, Answers]:
    """The model, the record of its training, and its answers on the reported split."""
    out_of_fold = cross_validate(plan, cache)
    model, history = _teach_and_train(plan, cache)
    return model, history, calibrate(model, plan, out_of_fold)


def cross_validate(plan: Plan, cache: ScoreCache) -> Scores | None:
    """Each training row's scores from a whole training, teachers included, that never saw it."""
    splits, family = plan.splits, family_of(plan.recipe.head)
    if not splits.folds:
        return None
    cache = cache if family.trains_in_steps else ScoreCache()  # too quick to be worth keeping
    whole = Scores.of(np.zeros((len(segment_owners(splits.train)), len(plan.target.labels)), np.float32))
    for number, (rest, held, rows) in enumerate(split_folds(splits.train, splits.folds, plan.recipe.seed), 1):
        if not any(document.is_labelled for document in rest):
            raise MedclsError("There are too few different texts to cross-validate: add data.holdout=0.")
        if family.trains_in_steps:
            logger.info("Cross-validation: fold %d of %d.", number, splits.folds)
        if not (scores := (fold := cache.entry(f"fold-{number}")).read()):
            model = _teach_and_train(replace(plan, splits=replace(splits, train=rest)), fold)[0]
            values, notes = model.scores(held)
            if splits.dev or splits.calibration:
                values = values / model.calibration.temperature
            scores = fold.write(Scores(values, notes))
            del model  # no two networks are in memory at once
        whole.values[rows], whole.notes[rows] = scores
    return whole


def _teach_and_train(plan: Plan, cache: ScoreCache) -> tuple[Model, History]:
    """One model, from the labels alone or as the student of the recipe's teachers."""
    recipe, settings, seconds = plan.recipe, plan.recipe.teaching, 0.0
    phrases = [
        Document("", (text,), (label,)) for label, texts in recipe.label_phrases.items() for text in texts
    ]
    examples = TrainingSet([*plan.splits.train, *phrases])
    if recipe.teacher or settings.members:
        texts, opinions = teaching.texts_to_score(plan, examples.documents), {}
        for name, source in teaching.teachers(plan).items():
            logger.info("Asking %s.", name)
            if not (scores := (entry := cache.entry(name)).read()):
                if isinstance(source, Plan):
                    teacher = _train(source, examples, entry)[0]
                else:
                    teacher = load_model(source, recipe.device, recipe.precision)
                scores = entry.write(teaching.ask(teacher, texts, plan.target))
                del teacher
            opinions[name], seconds = scores.values, seconds + entry.seconds
        examples = teaching.student_set(plan, texts, len(examples.documents), opinions)
        if settings.members:  # then train.epochs was the teachers'
            plan = plan.with_settings(train=recipe.train.model_copy(update={"epochs": settings.epochs}))
    model, history = _train(plan, examples, cache)
    model.manifest.recipe, model.manifest.columns = recipe.portable(), dict(plan.splits.columns)
    model.manifest.train_seconds = round(model.manifest.train_seconds + seconds, 1)
    return model, history


def _train(plan: Plan, examples: TrainingSet, cache: ScoreCache) -> tuple[Model, History]:
    """One training, calibrated on the dev and calibration rows if there are any."""
    started, target = time.monotonic(), plan.target
    model, history = family_of(plan.recipe.head).fit(plan, examples, cache.folder)
    model.manifest.train_seconds += time.monotonic() - started
    truth = target.truth(documents := [*plan.splits.dev, *plan.splits.calibration])
    if (known := target.known(truth)).any():
        model.calibration = target.calibrate(model.scores(documents).values[known], truth[known])
    return model, history


def calibrate(model: Model, plan: Plan, out_of_fold: Scores | None) -> Answers:
    """The answers on the reported split.

    Where that split is the only validation data, it calibrates the model. Its rows are then split in two,
    and each half is scored with a calibration fitted on the other.
    """
    splits, target = plan.splits, plan.target
    if splits.reported and not out_of_fold and family_of(plan.recipe.head).trains_in_steps:
        logger.info("Scoring %s records.", f"{len(splits.reported):,}")
    scores, truth = out_of_fold or model.scores(splits.reported), target.truth(splits.reported)
    odd, known = segment_owners(splits.reported) % 2 == 1, target.known(truth)
    if out_of_fold:  # a label's only example was scored by a model that had none
        known &= np.bincount(truth + 1)[truth + 1] > 1
    validates = splits.reported_as in ("held-out", "cross-validation") and not (
        splits.dev or splits.calibration
    )
    if not (validates and (known & odd).any() and (known & ~odd).any()):
        return target.answer(scores, Calibration() if out_of_fold else model.calibration)
    by_even, by_odd, model.calibration = (
        target.calibrate(scores.values[rows], truth[rows]) for rows in (known & ~odd, known & odd, known)
    )
    answers = target.answer(scores, by_odd)
    for part, other in zip(answers, target.answer(scores, by_even), strict=True):
        part[odd] = other[odd]
    return answers
