"""A study's plots. Names stay out of matplotlib: the page sets them, in whatever script they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import LogFormatter

from medcls.report.legend import distinct_colours
from medcls.report.plotting import BLUE, ORANGE, as_svg, count_steps, new_figure, thin

COLOURS = (
    ORANGE,
    BLUE,
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#1c2530",
    "#8c6d31",
    "#7b3294",
    "#999999",
)
COLUMNS = 300  # about one a pixel


@dataclass(frozen=True)
class Plot:
    caption: str
    legend: dict[str, str]  # colours, by the line's name
    svg: str


class Point(NamedTuple):
    size: float
    mean: float
    spread: float
    paper: float | None


def loss_curves(caption: str, lines: Mapping[str, Sequence[float]]) -> Plot:
    """Each line's loss three times: at every step, smoothed, and smoothed on a log scale."""
    legend = dict(zip(lines, distinct_colours(COLOURS), strict=False))
    with new_figure(11, 2.7) as figure:
        raw, smooth, log = panels = figure.subplots(1, 3)
        for name, values in lines.items():
            starts, extremes, means = thin(np.asarray(values), COLUMNS, max(len(values) // 40, 1))
            look = {"color": legend[name], "marker": "o" if len(values) == 1 else ""}
            raw.plot(starts.repeat(2) + 1, extremes, lw=0.7, alpha=0.7, **look)
            smooth.plot(starts + 1, means, **look)
            log.plot(starts + 1, means, **look)
        log.set_yscale("log")
        log.yaxis.set_major_formatter("{x:g}")
        log.yaxis.set_minor_formatter(_PlainLog())
        for panel, title in zip(panels, ("Loss", "Smoothed", "Smoothed, log scale"), strict=True):
            panel.set_ylabel(title)
            count_steps(panel)
        return Plot(caption, legend, as_svg(figure))


class _PlainLog(LogFormatter):
    """Labels the ticks that matplotlib would, as 0.6 and not 6e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


def size_curves(
    caption: str, lines: Mapping[str, Sequence[Point]], x_title: str, y_title: str, *, percent: bool
) -> Plot:
    legend = dict(zip(lines, distinct_colours(COLOURS), strict=False))
    with new_figure(5.4, 3.4) as figure:
        panel = figure.subplots()
        for name, points in lines.items():
            sizes, means, spreads, paper = np.array(points, dtype=float).T  # None becomes a gap
            panel.errorbar(sizes, means, spreads, color=legend[name], marker="o", ms=4)
            panel.plot(sizes, paper, "--", color=legend[name], marker="o", ms=4, mfc="white", lw=1)
        ticks = sorted({point.size for points in lines.values() for point in points})
        panel.set(xscale="log", xlabel=x_title, ylabel=y_title)
        panel.set_xticks(ticks, [f"{100 * tick:g}%" if percent else f"{tick:g}" for tick in ticks])
        panel.minorticks_off()
        return Plot(caption, legend, as_svg(figure))
