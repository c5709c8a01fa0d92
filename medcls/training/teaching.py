"""Teachers score texts, and one student learns their scores. Self-training and distillation differ only in
where the teachers come from: they are trained here, or loaded."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from medcls.data import Document
from medcls.data.labels import label_key
from medcls.inference import Model
from medcls.inference.decoding import log_softmax, softmax
from medcls.inference.model import chunks, label_indices
from medcls.models.saved import load_model
from medcls.progress import progress
from medcls.training.lessons import repeats_of_labelled, shift_to_shares, spliced
from medcls.training.plan import Plan
from medcls.training.stages import Stage

logger = logging.getLogger(__name__)

Train = Callable[[Plan, Stage], Model]


def taught(plan: Plan, stage: Stage, train: Train) -> Plan:
    """The student's plan. `train` makes a teacher from the labels alone."""
    recipe, settings = plan.recipe, plan.recipe.teaching
    real = [*plan.train, *plan.unlabelled]
    texts = [*real, *spliced(real, round(settings.splices * len(plan.train)), recipe.seed)]

    def ask(make: Callable[[Stage], Model], inner: Stage) -> np.ndarray:
        return _log_probabilities(make(inner), texts, plan.labels)

    def load(folder: Path, _: Stage) -> Model:
        return load_model(folder, recipe.device, recipe.precision)

    makers = [partial(load, folder) for folder in recipe.teacher]
    for member in range(settings.members):
        makers.append(
            partial(train, plan.with_settings(seed=_member_seed(recipe.seed, member), prior_correction=0))
        )
    opinions = []
    for number, make in enumerate(makers, 1):
        logger.info("Teacher %d of %d.", number, len(makers))
        opinions.append(stage.scores(f"teacher-{number}", partial(ask, make)))
    scores = np.mean(opinions, axis=0)
    if settings.tfidf:
        counted = stage.scores("tfidf", partial(ask, partial(train, plan.with_settings(head="tfidf"))))
        scores += settings.tfidf * (counted - scores)

    labelled_end, real_end = (sum(len(d.segments) for d in part) for part in (plan.train, real))
    if shares := {plan.labels.index(label): share for label, share in recipe.label_shares.items()}:
        scores[labelled_end:] += shift_to_shares(scores[labelled_end:real_end], shares)
    soft = softmax(scores / settings.temperature).astype(np.float32)
    soft[np.flatnonzero(label_indices(plan.train, plan.labels) < 0)] = 0  # ignored labels stay context

    others = [replace(d, labels=(None,) * len(d.segments)) for d in texts[len(plan.train) :]]
    repeats = repeats_of_labelled(len(plan.train), len(others))
    student = replace(
        plan,
        train=[*plan.train] * repeats + others,
        soft_labels=np.concatenate([soft[:labelled_end]] * repeats + [soft[labelled_end:]]),
    )
    logger.info("The student learns from %s texts.", f"{len(texts):,}")
    if settings.members:  # then train.epochs was the teachers'
        return student.with_settings(train=recipe.train.model_copy(update={"epochs": settings.epochs}))
    return student


def _member_seed(seed: int, member: int) -> int:
    return int(np.random.SeedSequence([seed, member]).generate_state(1)[0])


def _log_probabilities(model: Model, documents: Sequence[Document], labels: Sequence[str]) -> np.ndarray:
    """[segments, labels], in the student's order of labels."""
    keys = [label_key(label) for label in model.manifest.labels]
    columns, scores, done = [keys.index(label_key(label)) for label in labels], [], 0
    with progress("Teacher's scores", len(documents)) as report:
        for chunk in chunks(documents):
            scores.append(log_softmax(model.scores(chunk)[:, columns] / model.manifest.temperature))
            report(done := done + len(chunk), "")
    return np.concatenate(scores)
