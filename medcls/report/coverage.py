"""Accuracy against coverage: what a threshold on the score keeps, and how much of that is right."""

from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from medcls.metrics import Coverage, coverage
from medcls.report.curve import BLUE, COLUMNS, GREY, ORANGE, STYLE, as_svg

THRESHOLDS = (0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
LABEL_WIDTH = 0.06  # of the axis; closer points share the plot's room for one label


def coverage_section(truth: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    """The plot, and a row of (threshold, count, share, accuracy) for each threshold that keeps anything."""
    curve = coverage(truth, probabilities)
    rows = []
    for threshold in THRESHOLDS:
        if levels := np.count_nonzero(curve.threshold >= threshold):
            share = curve.share[levels - 1]
            rows.append((threshold, round(share * len(truth)), share, curve.accuracy[levels - 1]))
    return {"rows": rows, "plot": _plot(curve, rows)}


def _plot(curve: Coverage, rows: list[tuple[float, int, float, float]]) -> str:
    drawn = np.unique(np.linspace(0, len(curve.share) - 1, COLUMNS, dtype=int))
    with style.context(["default", STYLE]):
        figure = Figure(figsize=(6, 3.1), layout="constrained")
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
