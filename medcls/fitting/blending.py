"""Weighing the prompt against the probe, on scores of rows that neither was trained on."""

from collections.abc import Sequence

import numpy as np

from medcls.targets import Calibration, Scores, Target

PRIOR = np.array([0.55, 0.55])  # the weights of the prompt's calibrated scores and of the probe's
FIRMNESS = 20  # how far a few rows can move them: by about 1 / √FIRMNESS
LEAST_SHARE = 0.1  # a member with less of the weight is not worth its time in prediction
UNSCORED = Calibration(1.5)  # usual for a prompt
PARTS = 5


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
