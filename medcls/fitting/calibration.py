"""From scores on unseen rows to a calibrated model, and to answers that estimate its own fairly."""

from collections.abc import Mapping, Sequence

import numpy as np

from medcls.data import Document
from medcls.data.document import UNREADABLE
from medcls.fitting.blending import blend_without_each, shares, weigh
from medcls.fitting.members import SPLITS, Member
from medcls.fitting.validation import group_numbers
from medcls.inference.model import blended
from medcls.targets import Answers, Calibration, Scores, Target
from medcls.training.plan import Plan


def calibrate(plan: Plan, member: Member, calibration: Calibration) -> tuple[Calibration, Answers]:
    """The calibration, which stays as given if no rows can fit one, and the answers on the reported split.

    Where that split is what calibrates the model, its rows are split in two, and each half is scored with a
    calibration fitted on the other.
    """
    target, splits = plan.target, plan.splits
    documents, (scores,), usable = _validation(plan, [member])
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


def blend(plan: Plan, members: Mapping[str, Member], fairly: bool = True) -> tuple[dict[str, float], Member]:
    """Each member's weight, and the blend's scores. `fairly`, no row is scored by weights that it chose."""
    target, own = plan.target, list(members.values())
    if len(own) == 1:
        return dict.fromkeys(members, 1.0), own[0]
    documents, scores, usable = _validation(plan, own)
    truth = target.truth(documents)
    weights = weigh(target, [values[usable] for values in scores], truth[usable])
    train, dev, reported = (blended([getattr(member, split) for member in own], weights) for split in SPLITS)
    if fairly and plan.splits.reported_calibrates:
        values = blend_without_each(target, scores, truth, usable, group_numbers(documents))
        reported = Scores(values, reported.notes)
    seconds = sum(member.seconds + member.fold_seconds for member in own)
    return dict(zip(members, weights.tolist(), strict=True)), Member(train, dev, reported, seconds)


def member_scores(plan: Plan, members: Mapping[str, Member]) -> dict[str, dict[str, float]]:
    """Each one's headline scores, its share of the model, and the seconds of its final fit.

    The scores are on the reported split; if there is none, on the rows that weighed the members.
    """
    if not members or plan.splits.only_names:
        return {}
    target, own = plan.target, list(members.values())
    documents, scores, usable = _validation(plan, own)
    weights = np.array(list(blend(plan, members, fairly=False)[0].values()))
    parts = shares(target, [values[usable] for values in scores], weights)
    found = {}
    for (name, member), share, values in zip(members.items(), parts, scores, strict=True):
        calibration, answers = calibrate(plan, member, Calibration())
        truth, rows = target.truth(plan.splits.reported), slice(None)
        if not plan.splits.reported:
            truth, rows = target.truth(documents), ~np.isnan(scores).any((0, 2))
            answers = target.answer(Scores.of(values[rows]), calibration)
        known = target.known(truth[rows]) & (answers.notes != UNREADABLE)
        measured = target.measure(truth[rows][known], answers.take(known)) if known.any() else {}
        found[name] = measured | {"share": round(float(share), 3), "seconds": round(member.seconds, 1)}
    return found


def _validation(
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
