"""What the plots share. Each is an SVG element, to place in a page."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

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


@contextmanager
def new_figure(width: float, height: float) -> Iterator[Figure]:
    """In inches. Call `as_svg` inside the block, since the style holds only there."""
    with style.context(["default", STYLE]):
        yield Figure(figsize=(width, height), layout="constrained")


def count_steps(panel: Axes) -> None:
    panel.set_xlabel("Step")
    panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    panel.xaxis.set_major_formatter("{x:,.0f}")


def worth_drawing(count: int) -> np.ndarray:
    """Evenly spaced indices into a curve of `count` points."""
    return np.unique(np.linspace(0, count - 1, COLUMNS, dtype=int))


def as_svg(figure: Figure) -> str:
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    return svg.getvalue()[svg.getvalue().index("<svg") :]


def thin(losses: np.ndarray, columns: int, reach: int) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Where each column starts; its lowest and highest loss, so that no spike hides; and a moving mean."""
    starts = np.linspace(0, len(losses), min(len(losses), columns), endpoint=False, dtype=int)
    extremes = np.column_stack([np.minimum.reduceat(losses, starts), np.maximum.reduceat(losses, starts)])
    return starts, extremes.ravel(), [losses[max(at - reach, 0) : at + reach + 1].mean() for at in starts]
