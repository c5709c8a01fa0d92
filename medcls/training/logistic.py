"""Logistic regression on more rows than fit in memory: each pass sees one block at a time."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from medcls.targets import Calibration, Scores, Target
from medcls.training.features import FittingFeatures
from medcls.training.ridge import INTERCEPT

TOLERANCE, MOST_STEPS = 0.01, 20  # of the first gradient's length; of Newton's method


class Logistic(NamedTuple):
    blocks: Iterable[FittingFeatures]
    rows: Sequence[np.ndarray]  # each block's, among all the segments
    target: Target
    wanted: np.ndarray  # [segments, labels]: 0 or 1, or a teacher's probabilities
    strength: np.ndarray  # [features, 1, 1]: the inverse of each one's penalty
    start: np.ndarray  # [features, contexts, labels]: the weights that the penalty draws towards

    def fit(self, emphasis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias. `emphasis` [segments] is each one's weight in the loss."""
        target, has, labels = self.target, self.wanted, self.start.shape[-1]
        root, shares = np.sqrt(self.strength), emphasis.astype(np.float32)[:, None]
        probabilities, reached = np.zeros(has.shape, np.float32), np.empty(0)

        def unpack(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The search moves in units in which the penalty is half the squared length."""
            weights = flat[labels:].astype(np.float32).reshape(self.start.shape)
            return root * weights, INTERCEPT**0.5 * flat[:labels]

        def one_pass(
            weights: np.ndarray, bias: np.ndarray, slope: Callable[[np.ndarray, np.ndarray], np.ndarray]
        ) -> np.ndarray:
            """Scores forward and their `slope` back, as a flat gradient."""
            of_weights, of_bias = np.zeros_like(self.start), np.zeros(labels)
            for block, own in zip(self.blocks, self.rows, strict=True):
                slopes = shares[own] * slope(block.times(weights) + bias, own)
                of_weights += block.transposed_times(slopes)
                of_bias += slopes.sum(0)
            return np.concatenate([INTERCEPT**0.5 * of_bias, (root * of_weights).ravel()])

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal reached
            total, (weights, bias), reached = flat @ flat / 2, unpack(flat), flat

            def slope(scores: np.ndarray, own: np.ndarray) -> np.ndarray:
                nonlocal total
                probabilities[own] = given = target.answer(Scores.of(scores), Calibration()).probabilities
                logs = has[own] * np.log(given + 1e-9)
                if not target.exclusive:
                    logs += (1 - has[own]) * np.log(1 - given + 1e-9)
                total -= emphasis[own] @ logs.sum(1)
                return probabilities[own] - has[own]

            gradient = flat + one_pass(self.start + weights, bias, slope)
            return total, gradient

        def curvature(flat: np.ndarray, direction: np.ndarray) -> np.ndarray:
            if not np.array_equal(flat, reached):  # the last step was tried and turned down
                loss(flat)

            def slope(change: np.ndarray, own: np.ndarray) -> np.ndarray:
                moved = probabilities[own] * change
                return moved - probabilities[own] * (
                    moved.sum(1, keepdims=True) if target.exclusive else moved
                )

            return direction + one_pass(*unpack(direction), slope)

        # From the labels' shares. Or the bias is most of the first gradient, and the search stops early.
        usual = np.average(has, 0, emphasis).clip(1e-4, 1 - 1e-4)
        odds = np.log(usual * labels if target.exclusive else usual / (1 - usual))
        origin = np.append(odds / INTERCEPT**0.5, np.zeros(self.start.size))
        limits = {
            "gtol": TOLERANCE * np.linalg.norm(loss(origin)[1]),
            "maxiter": MOST_STEPS,
            "initial_trust_radius": len(has) ** 0.5 / 2,
        }
        found = optimize.minimize(loss, origin, method="trust-ncg", jac=True, hessp=curvature, options=limits)
        weights, bias = unpack(found.x)
        return self.start + weights, bias
