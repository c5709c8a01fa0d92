"""The training curve, as an SVG element to place in a page."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

COLUMNS = 1000  # about one a pixel; more would only make the file larger
BLUE, PALE_BLUE, ORANGE, GREY = "#0072b2", "#c3dcec", "#d55e00", "#5b6672"
STYLE = {
    "svg.fonttype": "none",  # the browser draws the text
    "svg.hashsalt": "medcls",  # the same run gives the same file
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": "#c5ccd4",
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
}


def training_curve(losses: Sequence[float], validations: Sequence[tuple[int, float]]) -> str:
    """Draw the loss at each step and, beside it, the dev scores if there are any."""
    with style.context(["default", STYLE]):
        figure = Figure(figsize=(11, 3.1), layout="constrained")
        panels = figure.subplots(1, 2, width_ratios=[2, 1]) if validations else [figure.subplots()]
        _draw_loss(panels[0], np.asarray(losses, dtype=float))
        if validations:
            _draw_validations(panels[1], validations)
        for panel in panels:
            panel.set_xlabel("Step")
            panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
            panel.xaxis.set_major_formatter("{x:,.0f}")
            panel.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
        return as_svg(figure)


def as_svg(figure: Figure) -> str:
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def thin(losses: np.ndarray, columns: int, reach: int) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Where each column starts; its lowest and highest loss, so that no spike hides; and a moving mean."""
    starts = np.linspace(0, len(losses), min(len(losses), columns), endpoint=False, dtype=int)
    extremes = np.column_stack([np.minimum.reduceat(losses, starts), np.maximum.reduceat(losses, starts)])
    return starts, extremes.ravel(), [losses[max(at - reach, 0) : at + reach + 1].mean() for at in starts]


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
