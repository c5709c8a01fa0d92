"""From scores on unseen rows to a calibrated model, and to answers that estimate its own fairly."""

from collections.abc import Sequence

import numpy as np

from medcls.data import Document
from medcls.fitting.members import Member
from medcls.fitting.validation import group_numbers
from medcls.targets import Answers, Calibration, Target
from medcls.training.plan import Plan


def calibrate(plan: Plan, member: Member, calibration: Calibration) -> tuple[Calibration, Answers]:
    """The calibration, which stays as given if no rows can fit one, and the answers on the reported split.

    Where that split is what calibrates the model, its rows are split in two, and each half is scored with a
    calibration fitted on the other.
    """
    target, splits = plan.target, plan.splits
    documents, (scores,), usable = validation_rows(plan, [member])
    truth, odd = target.truth(documents), group_numbers(documents) % 2 == 1
    if not splits.reported_calibrates:
        if usable.any():
            calibration = target.calibrate(scores[usable], truth[usable])
        return calibration, target.answer(member.reported, calibration)
    if not ((usable & odd).any() and (usable & ~odd).any()):
        return calibration, target.answer(
            member.reported, Calibration(threshold=calibration.threshold) if splits.folds else calibration
        )
    by_even, by_odd, calibration = (
        target.calibrate(scores[rows], truth[rows]) for rows in (usable & ~odd, usable & odd, usable)
    )
    answers = target.answer(member.reported, by_odd)
    for part, other in zip(answers, target.answer(member.reported, by_even), strict=True):
        part[odd] = other[odd]
    return calibration, answers


def validation_rows(
    plan: Plan, members: Sequence[Member]
) -> tuple[Sequence[Document], list[np.ndarray], np.ndarray]:
    """The rows to fit weights and temperatures on, each member's scores of them, and which can serve."""
    splits, target = plan.splits, plan.target
    if splits.dev or splits.calibration:
        documents, scores = [*splits.dev, *splits.calibration], [member.dev.values for member in members]
    elif splits.reported_calibrates:
        documents, scores = list(splits.reported), [member.reported.values for member in members]
    else:
        documents, scores = list(splits.train), [member.train.values for member in members]
    usable = target.known(truth := target.truth(documents)) & ~np.isnan(scores).any((0, 2))
    if not (splits.dev or splits.calibration or splits.reported_as == "held-out"):
        usable &= ~_only_examples(target, target.truth(splits.train), truth)
    return documents, scores, usable


def _only_examples(target: Target, train: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """[segments]. A label's only example was scored by a model that had none."""
    return target.indicator(truth)[:, target.indicator(train).sum(0) == 1].any(1)
