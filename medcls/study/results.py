"""The scores of a study's finished runs, and how they stand to the paper's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from medcls.study.axes import SEED, TEST, Level
from medcls.study.cell import Cell, Finished
from medcls.study.grid import Study

OTHER_BACKBONE, OTHER_DATA, OTHER_SETTINGS = "†", "‡", "§"
MARKS = {OTHER_BACKBONE: "another backbone", OTHER_DATA: "other data", OTHER_SETTINGS: "other settings"}
METRICS = {
    "accuracy": "Accuracy",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "weighted_f1": "Weighted F1",
    "ece": "ECE",
}


@dataclass(frozen=True)
class Result:
    """One model on one test set."""

    place: dict[str, Level]  # by axis, the test set included
    score: float  # by the study's metric
    metrics: dict[str, Any]
    paper: list[float]
    marks: str  # how the run differs from the paper's
    cell: Cell
    run: Finished

    def labels(self, axes: Iterable[str]) -> list[str]:
        return [self.place[axis].label for axis in axes]


def collect(study: Study, finished: Sequence[tuple[Cell, Finished]]) -> list[Result]:
    """In the order of the grid, one test set after another."""
    results = []
    tests: Sequence[Level | None] = study.axes[TEST].levels if TEST in study.axes else [None]
    for test in tests:
        for cell, run in finished:
            place = {TEST: test, **cell.place} if test else cell.place
            metrics = run.tests[test] if test else run.metrics
            metrics = {"micro_f1": metrics["accuracy"]} | metrics  # with one label a text, they are the same
            counts = [(cell.recipe.data.name, run.metrics["count"])]
            counts += [(cell.tests[test].name, metrics["count"])] if test else []
            marks = _marks(cell, all(study.paper.test_sizes.get(name or "") == n for name, n in counts))
            score, paper = metrics[study.file.metric], study.paper.scores(place)
            results.append(Result(place, score, metrics, paper, marks, cell, run))
    return results


def _marks(cell: Cell, papers_sizes: bool) -> str:
    data = {key for key in cell.departures if key.startswith("data.")}
    differs = {
        OTHER_BACKBONE: "backbone" in cell.departures,
        OTHER_DATA: bool(data) or not papers_sizes,
        OTHER_SETTINGS: bool(cell.departures - data - {"backbone"}),
    }
    return "".join(mark for mark in MARKS if differs[mark])


def axes_but(study: Study, *left_out: str | None) -> list[str]:
    """Seeds are repeats, so they never head a row."""
    return [axis for axis in study.axes if axis not in (SEED, *left_out)]


def group(results: Iterable[Result], axes: Sequence[str]) -> Mapping[tuple[str, ...], list[Result]]:
    """By their labels on `axes`."""
    groups: dict[tuple[str, ...], list[Result]] = {}
    for result in results:
        groups.setdefault(tuple(result.labels(axes)), []).append(result)
    return groups


def marks_of(results: Iterable[Result]) -> str:
    found = "".join(result.marks for result in results)
    return "".join(mark for mark in MARKS if mark in found)
