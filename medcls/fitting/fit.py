"""The whole of fitting, top to bottom: the probe; cross-validate, teach and train; blend and calibrate."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_count
from medcls.data.seen import Seen
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.families.auto import joined
from medcls.families.saved import load_model, read_seen_texts
from medcls.fitting import teaching
from medcls.fitting.blending import blend, member_scores
from medcls.fitting.calibration import calibrate
from medcls.fitting.forecast import Forecast
from medcls.fitting.members import PROBE, PROMPT, Member
from medcls.fitting.score_cache import ScoreCache
from medcls.inference import Model
from medcls.inference.prompting import PromptScorer
from medcls.inference.scripts import known_scripts
from medcls.models.frozen_outputs import FrozenOutputs
from medcls.targets import Answers, Calibration, Scores
from medcls.training.plan import History, Plan, TrainingSet

logger = logging.getLogger(__name__)

FOLD_EPOCHS = 0.8  # of the final training's, in folds that are only to weigh and score a blend


class Fitted(NamedTuple):
    model: Model
    history: History  # of the final training
    answers: Answers  # on the reported split
    members: Mapping[str, Member]  # empty unless it was to have a probe


def fit(plan: Plan, cache: ScoreCache, keep: Callable[[Model], object] = id) -> Fitted:
    """`keep` is given the probe as soon as that is usable, if there is more to train."""
    family = family_of(plan.recipe.head)
    if not family.has_probe:
        out_of_fold = cross_validate(plan, cache)
        model, history = _teach_and_train(plan, cache)
        _describe(model, plan)
        return Fitted(model, history, judge(model, plan, out_of_fold), {})

    if family.trains_in_steps and not plan.frozen_outputs:
        plan = replace(plan, frozen_outputs=FrozenOutputs())
    probe, members = _fit_probe(plan)
    alone = _choose(plan, {PROBE: probe}, members, History())
    if not family.trains_in_steps:
        return alone
    _announce(plan, members)
    keep(alone.model)

    prompt, history, member = _fit_prompt(plan, cache)
    assert prompt.manifest.prompt
    if (long_texts := prompt.manifest.prompt.long_texts) != plan.recipe.long_texts:  # both must read alike
        probe, members = _fit_probe(plan.with_settings(long_texts=long_texts))
    return _choose(plan, {PROMPT: prompt, PROBE: probe}, {PROMPT: member, **members}, history)


def _fit_probe(plan: Plan) -> tuple[Model, dict[str, Member]]:
    from medcls.families.probe import fit_and_score

    started, folds = time.monotonic(), plan.splits.scored_folds(plan.recipe.seed)
    model, out_of_fold, doubling = fit_and_score(plan, _examples(plan), [rows for _, _, rows in folds])
    model.manifest.train_seconds = time.monotonic() - started
    model.manifest.scripts = _scripts(plan)
    return model, {PROBE: _member(model, plan, out_of_fold)._replace(doubling=doubling)}


def _announce(plan: Plan, members: Mapping[str, Member]) -> None:
    scores = member_scores(plan, members)[PROBE]
    said = "".join(f"  {name} {scores[name]:.4f}" for name in plan.target.headlines[:2] if name in scores)
    logger.info("The probe is ready.%s", said)


def _fit_prompt(plan: Plan, cache: ScoreCache) -> tuple[Model, History, Member]:
    assert plan.backbone
    plan = brief = plan.with_settings(head=plan.backbone.own_head)
    if plan.splits.scored_parts > 1 and (epochs := plan.recipe.train.epochs):
        brief = plan.with_training(epochs=math.ceil(FOLD_EPOCHS * epochs))
    folds = enumerate(plan.splits.scored_folds(plan.recipe.seed), 1)
    waiting = [
        brief.trained_on(rest) for number, (rest, *_) in folds if not cache.entry(f"fold-{number}").is_written
    ]
    forecast = Forecast([*waiting, plan])
    out_of_fold = cross_validate(replace(brief, on_pace=forecast), cache, raw=True)
    model, history = _teach_and_train(replace(plan, on_pace=forecast), cache)
    model.manifest.scripts = _scripts(plan)
    return model, history, _member(model, plan, out_of_fold)._replace(fold_seconds=cache.seconds)


def _choose(
    plan: Plan, models: Mapping[str, Model], members: Mapping[str, Member], history: History
) -> Fitted:
    """The member or the blend that unseen rows support."""
    started, (weights, together) = time.monotonic(), blend(plan, members)
    fitted, answers = calibrate(plan, together, Calibration())
    if len(kept := [name for name, weight in weights.items() if weight]) > 1:
        model, scale = joined(models[PROMPT], models[PROBE], (weights[PROMPT], weights[PROBE])), 1.0
    else:
        model, scale = replace(models[kept[0]]), weights[kept[0]]
    model.calibration = fitted._replace(temperature=fitted.temperature / scale)
    model.manifest.train_seconds = round(together.seconds + time.monotonic() - started, 1)
    _describe(model, plan)
    return Fitted(model, history, answers, members)


def judge(model: Model, plan: Plan, out_of_fold: Scores | None) -> Answers:
    """Calibrate a model that had no dev or calibration rows, and give its answers on the reported split."""
    if plan.splits.dev or plan.splits.calibration:  # `_train` has calibrated it, and each fold's model too
        scaled = (
            Calibration(threshold=model.calibration.threshold) if plan.splits.folds else model.calibration
        )
        return plan.target.answer(_reported(model, plan, out_of_fold), scaled)
    model.calibration, answers = calibrate(plan, _member(model, plan, out_of_fold), model.calibration)
    return answers


def _member(model: Model, plan: Plan, out_of_fold: Scores | None) -> Member:
    dev = model.scores([*plan.splits.dev, *plan.splits.calibration])
    reported = _reported(model, plan, out_of_fold)
    return Member(out_of_fold or _unscored(plan), dev, reported, model.manifest.train_seconds)


def _reported(model: Model, plan: Plan, out_of_fold: Scores | None) -> Scores:
    splits = plan.splits
    if splits.folds and out_of_fold:
        rows = np.sort(np.concatenate([rows for _, _, rows in splits.scored_folds(plan.recipe.seed)]))
        return Scores(out_of_fold.values[rows], out_of_fold.notes[rows])
    if splits.reported and family_of(plan.recipe.head).trains_in_steps:
        logger.info("Scoring %s records.", f"{len(splits.reported):,}")
    return model.scores(splits.reported)


def _unscored(plan: Plan) -> Scores:
    return Scores.of(np.full((segment_count(plan.splits.train), len(plan.target.labels)), np.nan, np.float32))


def cross_validate(plan: Plan, cache: ScoreCache, raw: bool = False) -> Scores | None:
    """Each training row's scores from a whole training, teachers included, that never saw it.

    Rows outside the scored folds get NaN. With dev or calibration rows, scores are calibrated unless `raw`.
    """
    splits, family, whole = plan.splits, family_of(plan.recipe.head), _unscored(plan)
    if not splits.scored_parts:
        return None
    cache = cache if family.trains_in_steps else ScoreCache()  # too quick to be worth keeping
    for number, (rest, held, rows) in enumerate(splits.scored_folds(plan.recipe.seed), 1):
        if not any(document.is_labelled for document in rest):
            raise MedclsError("There are too few different texts to cross-validate: add data.holdout=0.")
        if family.trains_in_steps:
            purpose = "Cross-validation" if splits.folds else "Calibration"
            logger.info("%s: fold %d of %d.", purpose, number, splits.scored_parts)
        if not (scores := (fold := cache.entry(f"fold-{number}")).read()):
            model = _teach_and_train(plan.trained_on(rest), fold)[0]
            values, notes = model.scores(held)
            if (splits.dev or splits.calibration) and not raw:
                values = plan.target.logits(values, model.calibration)
            scores = fold.write(Scores(values, notes))
            del model  # no two trained networks are in memory at once
        whole.values[rows], whole.notes[rows] = scores
        cache.seconds += fold.seconds
    return whole


def _examples(plan: Plan) -> TrainingSet:
    phrases = plan.recipe.label_phrases.items()
    return TrainingSet(
        [*plan.splits.train, *(Document("", (text,), (label,)) for label, texts in phrases for text in texts)]
    )


def _teach_and_train(plan: Plan, cache: ScoreCache) -> tuple[Model, History]:
    """One model, from the labels alone or as the student of the recipe's teachers."""
    recipe, settings, seconds = plan.recipe, plan.recipe.teaching, 0.0
    examples = _examples(plan)
    if recipe.teacher or settings.members:
        texts = teaching.texts_to_score(plan, examples.documents)
        opinions, seconds = _ask_teachers(plan, examples, texts, cache)
        examples = teaching.student_set(plan, texts, len(examples.documents), opinions)
        if settings.members:  # then train.epochs was the teachers'
            plan = plan.with_training(epochs=settings.epochs)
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
    splits, manifest = plan.splits, model.manifest
    manifest.recipe, manifest.columns = plan.recipe.portable(), dict(splits.columns)
    manifest.scripts = _scripts(plan)
    manifest.trained_on = 0 if splits.only_names else len(splits.train), len(splits.unlabelled)
    model.seen = Seen.of_texts([] if splits.only_names else splits.train)
    for teacher in plan.recipe.teacher:
        model.seen |= read_seen_texts(teacher) or Seen()
    if isinstance(model.scorer, PromptScorer):
        model.scorer.kept = model.scorer.kept_states = None  # or it would keep all that it ever reads


def _scripts(plan: Plan) -> list[str]:
    documents = (*plan.splits.train, *(plan.splits.unlabelled if plan.splits.only_names else ()))
    texts = [text for document in documents for text in document.segments]
    return known_scripts(texts, plan.backbone.tokenizer.get_vocab() if plan.backbone else ())
