"""Weighing the prompt against the probe, on scores of rows that neither was trained on."""

from collections.abc import Mapping, Sequence

import numpy as np

from medcls.data.document import UNREADABLE
from medcls.fitting.calibration import calibrate, validation_rows
from medcls.fitting.members import SPLITS, Member
from medcls.fitting.validation import group_numbers
from medcls.inference.model import blended
from medcls.targets import Calibration, Scores, Target
from medcls.training.plan import Plan

PRIOR = np.array([0.55, 0.55])  # the weights of the prompt's calibrated scores and of the probe's
FIRMNESS = 20  # how far a few rows can move them: by about 1 / √FIRMNESS
LEAST_SHARE = 0.1  # a member with less of the weight is not worth its time in prediction
UNSCORED = Calibration(1.5)  # usual for a prompt
PARTS = 5


def blend(plan: Plan, members: Mapping[str, Member], fairly: bool = True) -> tuple[dict[str, float], Member]:
    """Each member's weight, and the blend's scores. `fairly`, no row is scored by weights that it chose."""
    target, own = plan.target, list(members.values())
    if len(own) == 1:
        return dict.fromkeys(members, 1.0), own[0]
    documents, scores, usable = validation_rows(plan, own)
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
    documents, scores, usable = validation_rows(plan, own)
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


def weigh(target: Target, members: Sequence[np.ndarray], truth: np.ndarray) -> np.ndarray:
    """[members]: what to multiply each one's scores [rows, labels] by. It is 0 for one that adds nothing."""
    from scipy.optimize import minimize

    if not len(truth):
        return PRIOR / [UNSCORED.temperature, 1]
    calibrations = [target.calibrate(scores, truth) for scores in members]
    logits = np.array([target.logits(*own) for own in zip(members, calibrations, strict=True)], float)

    def loss(weights: np.ndarray) -> float:
        answers = target.answer(Scores.of(np.tensordot(weights, logits, 1)), Calibration())
        return target.log_losses(truth, answers).sum() + FIRMNESS / 2 * ((weights - PRIOR) ** 2).sum()

    weights = minimize(loss, PRIOR, bounds=[(1e-3, None)] * len(members), options={"ftol": 1e-5}).x
    weights /= [own.temperature for own in calibrations]
    return weights * (shares(target, members, weights) >= LEAST_SHARE)


def shares(target: Target, members: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """[members]: how much of the differences between texts each one accounts for."""
    relative = [scores - target.exclusive * scores.mean(1, keepdims=True) for scores in members]
    spreads = weights * [scores.std(0).mean() + 1e-6 if len(scores) > 1 else 1 for scores in relative]
    return spreads / spreads.sum()


def blend_without_each(
    target: Target, members: Sequence[np.ndarray], truth: np.ndarray, usable: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """[rows, labels]: the rows are split in five, and each part is blended by weights from the other four."""
    blended = np.empty_like(members[0])
    for part in range(PARTS):
        rest = usable & ~(own := groups % PARTS == part)
        weights = weigh(target, [scores[rest] for scores in members], truth[rest])
        blended[own] = np.tensordot(weights, [scores[own] for scores in members], 1)
    return blended
