"""Whether one method beats another over paired seeds.

This is the variation between seeds on one test set, and says nothing of that between test sets.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

ROUNDING = 1e-12  # values closer than this are equal, and have no spread to test


@dataclass(frozen=True)
class Paired:
    """All but the mean difference are None for a single pair, or if every pair differs alike."""

    difference: float
    low: float | None = None  # the 95% confidence interval
    high: float | None = None
    p_two_sided: float | None = None
    p_greater: float | None = None


def paired_test(baseline: Sequence[float], other: Sequence[float]) -> Paired:
    """The paired t-test of `other` minus `baseline`."""
    from scipy import stats

    differences = np.subtract(other, baseline)
    if np.ptp(differences) < ROUNDING:
        return Paired(float(differences.mean()))
    both, greater = (stats.ttest_rel(other, baseline, alternative=side) for side in ("two-sided", "greater"))
    figures = differences.mean(), *both.confidence_interval(0.95), both.pvalue, greater.pvalue
    return Paired(*map(float, figures))


def normality(values: Sequence[float]) -> float | None:
    """Shapiro–Wilk's p-value, which takes three values that are not all equal."""
    from scipy import stats

    return float(stats.shapiro(values).pvalue) if len(values) > 2 and np.ptp(values) >= ROUNDING else None


def spread(values: Sequence[float]) -> float | None:
    """The sample standard deviation."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else None
