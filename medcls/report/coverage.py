"""Accuracy against coverage: what a threshold on the score keeps, and how much of that is right.

The interval of an accuracy is Wilson's, which takes the texts to be independent.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.stats import binomtest

from medcls.metrics import Coverage, coverage
from medcls.report.plotting import BLUE, GREY, ORANGE, as_svg, new_figure, worth_drawing

THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
WANTED_ACCURACIES = (0.9, 0.95)
FEWEST_KEPT = 20  # fewer texts cannot tell 95% from 100%
STEPS = np.arange(10_001) / 10_000  # a threshold is one of these, so that it is exactly the one printed
LABEL_WIDTH = 0.06  # of the axis; closer points share the plot's room for one label


class Reached(NamedTuple):
    threshold: float
    kept: int
    share: float
    accuracy: float
    interval: tuple[float, float]


def coverage_section(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """The plot; the threshold for each wanted accuracy; and a row of (threshold, count, share, accuracy)
    for each round threshold that keeps anything."""
    curve = coverage(truth, probabilities)
    rows = []
    for threshold in THRESHOLDS:
        if levels := np.count_nonzero(curve.threshold >= threshold):
            share = curve.share[levels - 1]
            rows.append((threshold, round(share * len(truth)), share, curve.accuracy[levels - 1]))
    reached = {wanted: lowest_threshold(curve, len(truth), wanted) for wanted in WANTED_ACCURACIES}
    return {"rows": rows, "reached": reached, "fewest": FEWEST_KEPT, "plot": _plot(curve, rows)}


def lowest_threshold(curve: Coverage, total: int, wanted: float) -> Reached | None:
    """The threshold that keeps the most of the `total` texts at the `wanted` accuracy, if any does."""
    levels = np.searchsorted(-curve.threshold, -STEPS, side="right")  # how many scores reach each step
    kept, accuracy = np.r_[0, curve.share * total].round()[levels], np.r_[0, curve.accuracy][levels]
    if not (enough := (accuracy >= wanted) & (kept >= FEWEST_KEPT)).any():
        return None
    step = enough.argmax()
    count = int(kept[step])
    interval = binomtest(round(accuracy[step] * count), count).proportion_ci(method="wilson")
    return Reached(STEPS[step], count, count / total, accuracy[step], interval)


def _plot(curve: Coverage, rows: list[tuple[float, int, float, float]]) -> str:
    drawn = worth_drawing(len(curve.share))
    with new_figure(6, 3.1) as figure:
        panel = figure.subplots()
        panel.plot(curve.share[drawn], curve.accuracy[drawn], color=BLUE, clip_on=False)
        labelled = np.inf
        for threshold, _, share, accuracy in rows:
            panel.plot(share, accuracy, "o", color=ORANGE, markersize=4, clip_on=False)
            if labelled - share >= LABEL_WIDTH:
                panel.annotate(
                    f"{threshold:g}", (share, accuracy), (3, 5), textcoords="offset points", color=GREY
                )
                labelled = share
        panel.set(xlabel="Share of texts kept", ylabel="Accuracy on them", xlim=(0, 1))
        panel.set_ylim(max(curve.accuracy[drawn].min() - 0.02, 0), 1)
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        return as_svg(figure)
