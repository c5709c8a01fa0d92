"""The training curve."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from medcls.report.plotting import (
    BLUE,
    COLUMNS,
    GREY,
    ORANGE,
    PALE_BLUE,
    as_svg,
    count_steps,
    new_figure,
    thin,
)


def training_curve(losses: Sequence[float], validations: Sequence[tuple[int, float]]) -> str:
    """Draw the loss at each step and, beside it, the dev scores if there are any."""
    with new_figure(11, 3.1) as figure:
        panels = figure.subplots(1, 2, width_ratios=[2, 1]) if validations else [figure.subplots()]
        _draw_loss(panels[0], np.asarray(losses, dtype=float))
        if validations:
            _draw_validations(panels[1], validations)
        for panel in panels:
            count_steps(panel)
            panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        return as_svg(figure)


def _draw_loss(panel: Axes, losses: np.ndarray) -> None:
    finite = np.isfinite(losses)
    steps, losses = np.flatnonzero(finite) + 1, losses[finite]
    starts, extremes, means = thin(losses, COLUMNS, max(len(losses) // 80, 1))
    left_out = "" if finite.all() else f" ({(~finite).sum():,} not finite, left out)"
    panel.plot(steps[starts].repeat(2), extremes, color=PALE_BLUE, lw=1, label=f"Each step{left_out}")

    marker = "o" if len(losses) == 1 else ""
    panel.plot(steps[starts], means, color=BLUE, marker=marker, label="Moving mean")
    panel.set_ylabel("Training loss")
    panel.set_ylim(bottom=losses.min(initial=0))


def _draw_validations(panel: Axes, validations: Sequence[tuple[int, float]]) -> None:
    steps, scores = zip(*validations, strict=True)
    step, best = max(validations, key=lambda validation: validation[::-1])  # of equals, the latest
    panel.plot(steps, scores, ".-", color=GREY, lw=1)
    panel.plot(step, best, "o", color=ORANGE, label=f"Best: {best:.3f} at step {step:,}")
    panel.set_ylabel("Dev score")
