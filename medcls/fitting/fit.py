"""The whole of fitting, top to bottom: cross-validate, teach, train, calibrate."""

import logging
import time
from dataclasses import replace
from itertools import islice

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_owners, split_folds
from medcls.data.seen import Seen
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.families.saved import load_model, read_seen_texts
from medcls.fitting import teaching
from medcls.fitting.score_cache import ScoreCache
from medcls.fitting.validation import FOLDS, group_numbers
from medcls.inference import Model
from medcls.inference.scripts import known_scripts
from medcls.targets import Answers, Calibration, Scores, Target
from medcls.training.plan import History, Plan, TrainingSet

logger = logging.getLogger(__name__)


def fit(plan: Plan, cache: ScoreCache) -> tuple[Model, History, Answers]:
    """The model, the record of its training, and its answers on the reported split."""
    out_of_fold = cross_validate(plan, cache)
    model, history = _teach_and_train(plan, cache)
    _describe(model, plan)
    return model, history, calibrate(model, plan, out_of_fold)


def cross_validate(plan: Plan, cache: ScoreCache) -> Scores | None:
    """Each training row's scores from a whole training, teachers included, that never saw it.

    Where the folds are only for calibration, just the first are trained, and the other rows score NaN.
    """
    splits, family = plan.splits, family_of(plan.recipe.head)
    if not (count := splits.folds or splits.calibration_folds):
        return None
    cache = cache if family.trains_in_steps else ScoreCache()  # too quick to be worth keeping
    whole = Scores.of(
        np.full((len(segment_owners(splits.train)), len(plan.target.labels)), np.nan, np.float32)
    )
    folds = split_folds(splits.train, splits.folds or FOLDS, plan.recipe.seed)
    for number, (rest, held, rows) in enumerate(islice(folds, count), 1):
        if not any(document.is_labelled for document in rest):
            raise MedclsError("There are too few different texts to cross-validate: add data.holdout=0.")
        if family.trains_in_steps:
            logger.info(
                "%s: fold %d of %d.", "Cross-validation" if splits.folds else "Calibration", number, count
            )
        if not (scores := (fold := cache.entry(f"fold-{number}")).read()):
            model = _teach_and_train(replace(plan, splits=replace(splits, train=rest)), fold)[0]
            values, notes = model.scores(held)
            if splits.dev or splits.calibration:
                values = plan.target.logits(values, model.calibration)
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
        texts = teaching.texts_to_score(plan, examples.documents)
        opinions, seconds = _ask_teachers(plan, examples, texts, cache)
        examples = teaching.student_set(plan, texts, len(examples.documents), opinions)
        if settings.members:  # then train.epochs was the teachers'
            plan = plan.with_settings(train=recipe.train.model_copy(update={"epochs": settings.epochs}))
    model, history = _train(plan, examples, cache)
    model.manifest.train_seconds = round(model.manifest.train_seconds + seconds, 1)
    return model, history


def _ask_teachers(
    plan: Plan, examples: TrainingSet, texts: list[Document], cache: ScoreCache
) -> tuple[dict[str, np.ndarray], float]:
    """Each teacher's scores for `texts`, and the seconds that they took in all."""
    opinions, seconds = {}, 0.0
    for name, source in teaching.teachers(plan).items():
        logger.info("Asking %s.", name)
        if not (scores := (entry := cache.entry(name)).read()):
            if isinstance(source, Plan):
                teacher = _train(source, examples, entry)[0]
            else:
                teacher = load_model(source, plan.recipe.device, plan.recipe.precision)
            scores = entry.write(teaching.ask(teacher, texts, plan.target))
            del teacher
        opinions[name], seconds = scores.values, seconds + entry.seconds
    return opinions, seconds


def _train(plan: Plan, examples: TrainingSet, cache: ScoreCache) -> tuple[Model, History]:
    """One training, calibrated on the dev and calibration rows if there are any."""
    started, target = time.monotonic(), plan.target
    model, history = family_of(plan.recipe.head).fit(plan, examples, cache.folder)
    model.manifest.train_seconds += time.monotonic() - started
    truth = target.truth(documents := [*plan.splits.dev, *plan.splits.calibration])
    if (known := target.known(truth)).any():
        model.calibration = target.calibrate(model.scores(documents).values[known], truth[known])
    return model, history


def _describe(model: Model, plan: Plan) -> None:
    """Record how the model was made, and what it has seen and can read."""
    train, manifest = plan.splits.train, model.manifest
    manifest.recipe, manifest.columns = plan.recipe.portable(), dict(plan.splits.columns)
    texts = [text for document in train for text in document.segments]
    manifest.scripts = known_scripts(texts, plan.backbone.tokenizer.get_vocab() if plan.backbone else ())
    model.seen = Seen.of_texts(train)
    for teacher in plan.recipe.teacher:
        model.seen |= read_seen_texts(teacher) or Seen()


def calibrate(model: Model, plan: Plan, out_of_fold: Scores | None) -> Answers:
    """Calibrate a model that had no dev or calibration rows, and give its answers on the reported split.

    Where that split is what calibrates the model, its rows are split in two, and each half is scored with a
    calibration fitted on the other.
    """
    splits, target = plan.splits, plan.target
    if out_of_fold and not splits.folds:
        truth = target.truth(splits.train)
        if (usable := _can_calibrate(target, truth, out_of_fold)).any():
            model.calibration = target.calibrate(out_of_fold.values[usable], truth[usable])
        out_of_fold = None
    if splits.reported and not out_of_fold and family_of(plan.recipe.head).trains_in_steps:
        logger.info("Scoring %s records.", f"{len(splits.reported):,}")
    scores, truth = out_of_fold or model.scores(splits.reported), target.truth(splits.reported)
    usable = _can_calibrate(target, truth, scores) if out_of_fold else target.known(truth)
    odd = group_numbers(splits.reported) % 2 == 1
    if not (splits.reported_calibrates and (usable & odd).any() and (usable & ~odd).any()):
        unscaled = Calibration(threshold=model.calibration.threshold)  # the folds' models have done that
        return target.answer(scores, unscaled if out_of_fold else model.calibration)
    by_even, by_odd, model.calibration = (
        target.calibrate(scores.values[rows], truth[rows]) for rows in (usable & ~odd, usable & odd, usable)
    )
    answers = target.answer(scores, by_odd)
    for part, other in zip(answers, target.answer(scores, by_even), strict=True):
        part[odd] = other[odd]
    return answers


def _can_calibrate(target: Target, truth: np.ndarray, out_of_fold: Scores) -> np.ndarray:
    """[segments]. A label's only example cannot: it was scored by a model that had none."""
    has = target.indicator(truth)
    return target.known(truth) & ~np.isnan(out_of_fold.values[:, 0]) & ~has[:, has.sum(0) == 1].any(1)
