"""Recall against rows read: how much of a label a person finds by reading a ranked list from the top."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from medcls.ranking_metrics import RANKING_SCORES, RecallCurve, recall_curve, threshold_in_words
from medcls.report.plotting import BLUE, GREY, ORANGE, as_svg, new_figure, worth_drawing
from medcls.targets import Answers, Target


def ranking_section(
    metrics: Mapping[str, Any], target: Target, truth: np.ndarray, answers: Answers
) -> dict[str, Any]:
    """What `ranking.html` shows besides `metrics["ranking"]`."""
    found = metrics["ranking"]
    column = target.labels.index(found["label"])
    curve = recall_curve(target.indicator(truth)[:, column], answers.probabilities[:, column])
    return found | {
        "names": RANKING_SCORES,
        "advice": threshold_in_words(found),
        "plot": _plot(curve, found["share_read"], found["recall"]),
    }


def _plot(curve: RecallCurve, share: float, recall: float) -> str:
    drawn = worth_drawing(len(curve.share))
    with new_figure(6, 3.1) as figure:
        panel = figure.subplots()
        panel.plot(curve.share[drawn], curve.recall[drawn], color=BLUE, clip_on=False, label="Ranked")
        panel.plot([0, 1], [0, 1], "--", color=GREY, lw=1, label="In random order")
        panel.plot(share, recall, "o", color=ORANGE, clip_on=False, label="Threshold for 95% recall")
        panel.set(xlabel="Share of texts read, from the top", ylabel="Recall", xlim=(0, 1), ylim=(0, 1))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        panel.legend(loc="lower right")
        return as_svg(figure)
