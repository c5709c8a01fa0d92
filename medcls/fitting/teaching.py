"""Teaching only makes a training set: teachers score texts, and their probabilities become its labels.

Self-training and distillation differ only in whether the teachers are trained first or loaded.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_count
from medcls.data.labels import label_key
from medcls.fitting.augmentation import spliced
from medcls.inference import Model
from medcls.inference.model import chunks
from medcls.progress import progress
from medcls.targets import Calibration, Scores, Target
from medcls.training.plan import Plan, TrainingSet

logger = logging.getLogger(__name__)

TFIDF = "tfidf"  # the one teacher with a weight of its own
OTHERS_TO_A_LABELLED = 4  # labelled texts are repeated, so that the others do not drown them
SHARE_PASSES = 20


def texts_to_score(plan: Plan, labelled: Sequence[Document]) -> list[Document]:
    """The labelled texts, then the unlabelled, then splices of both."""
    real = [*labelled, *plan.splits.unlabelled]
    return [*real, *spliced(real, round(plan.recipe.teaching.splices * len(labelled)), plan.recipe.seed)]


def teachers(plan: Plan) -> dict[str, Path | Plan]:
    """By name: each one's folder, or the plan that trains it."""
    recipe = plan.recipe
    seeds = (np.random.SeedSequence([recipe.seed, member]) for member in range(recipe.teaching.members))
    members = [plan.with_settings(seed=int(seed.generate_state(1)[0]), prior_correction=0) for seed in seeds]
    sources: list[Path | Plan] = [*recipe.teacher, *members]
    named = {f"teacher-{number}": source for number, source in enumerate(sources, 1)}
    return named | ({TFIDF: plan.with_settings(head=TFIDF)} if recipe.teaching.tfidf else {})


def ask(teacher: Model, documents: Sequence[Document], target: Target) -> Scores:
    """The teacher's calibrated scores, in the student's order of labels."""
    keys = [label_key(label) for label in teacher.manifest.labels]
    columns, scores, done = [keys.index(label_key(label)) for label in target.labels], [], 0
    with progress("Teacher's scores", len(documents)) as report:
        for chunk in chunks(documents):
            scores.append(target.logits(teacher.scores(chunk).values, teacher.calibration)[:, columns])
            report(done := done + len(chunk), "")
    return Scores.of(np.concatenate(scores))


def student_set(
    plan: Plan, texts: Sequence[Document], labelled_count: int, opinions: Mapping[str, np.ndarray]
) -> TrainingSet:
    """`opinions` holds each teacher's scores for `texts`, which begin with the labelled ones."""
    settings, target, labelled = plan.recipe.teaching, plan.target, texts[:labelled_count]
    scores = np.mean([opinion for name, opinion in opinions.items() if name != TFIDF], axis=0)
    if settings.tfidf:
        scores += settings.tfidf * (opinions[TFIDF] - scores)
    end, real = (segment_count(part) for part in (labelled, plan.splits.unlabelled))
    if shares := {target.labels.index(label): share for label, share in plan.recipe.label_shares.items()}:
        scores[end:] += shift_to_shares(scores[end : end + real], shares)
    soft = target.answer(Scores.of(scores), Calibration(settings.temperature)).probabilities.astype(
        np.float32
    )
    soft[:end][~target.known(target.truth(labelled))] = 0  # ignored labels stay context

    others = [replace(document, labels=(), several_labels=False) for document in texts[labelled_count:]]
    repeats = max(1, round(len(others) / OTHERS_TO_A_LABELLED / labelled_count))
    logger.info("The student learns from %s texts.", f"{len(texts):,}")
    return TrainingSet([*labelled] * repeats + others, np.concatenate([soft[:end]] * repeats + [soft[end:]]))


def shift_to_shares(scores: np.ndarray, shares: Mapping[int, float]) -> np.ndarray:
    """[labels]: what to add to `scores` [n, labels], so that each of these labels wins its share of rows."""
    shift = np.zeros(scores.shape[1])
    for _ in range(SHARE_PASSES):
        for label, share in shares.items():
            rivals = np.delete(scores + shift, label, axis=1).max(1)
            shift[label] = np.quantile(rivals - scores[:, label], share)
    return shift
