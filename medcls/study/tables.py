"""A study's tables."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from medcls.data.labels import label_key
from medcls.report.table import Table
from medcls.study.axes import TEST
from medcls.study.grid import Study
from medcls.study.results import MARKS, METRICS, Result, axes_but, group, marks_of
from medcls.study.statistics import spread

CLASS_SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
AVERAGE = "Weighted average"


def scores(study: Study, results: Sequence[Result]) -> Table:
    """As a paper lays it out: the last axis runs across."""
    axes = axes_but(study)
    down, across = (axes[:-1], axes[-1:]) if len(axes) > 1 else (axes, [])
    metric, with_paper = METRICS[study.file.metric], any(result.paper for result in results)
    tests = [{TEST: level} for level in study.axes[TEST].levels] if TEST in study.axes else [{}]
    places = [test | cell.place for test in tests for cell in study.cells]
    planned = dict.fromkeys(tuple(place[axis].label for axis in axes) for place in places)
    columns = list(dict.fromkeys(labels[len(down) :] for labels in planned))
    rows, seeds = [], max(map(len, group(results, axes).values()))
    for labels, members in group(results, down).items():
        row: list[Any] = list(labels)
        for column in columns:
            repeats = group(members, across).get(column, [])
            ours = _mean_and_spread([result.score for result in repeats], seeds)
            row.append(ours if labels + column in planned else None)
            if with_paper:
                paper = repeats[0].paper if repeats else []
                row.append(_mean_and_spread(paper, len(paper)) + marks_of(repeats) if paper else None)
        rows.append(row)
    names = [column[0] if column else metric for column in columns]
    header = [title for name in names for title in (name, f"{name}, paper")[: 1 + with_paper]]
    note = f"Mean ± standard deviation over {seeds} seeds." if seeds > 1 else "One run each, so no spread."
    title = f"{metric} by {across[0]}" if across else metric
    return Table("scores", title, [*down, *header], rows, len(down), note + _paper_note(study, results))


def _mean_and_spread(values: Sequence[float], expected: int) -> str:
    if not values:
        return "failed"
    text = f"{fmean(values):.4f}" + (f" ± {spread(values):.4f}" if len(values) > 1 else "")
    return text if len(values) == expected else f"{text} (n={len(values)})"


def _paper_note(study: Study, results: Sequence[Result]) -> str:
    if not (compared := [result for result in results if result.paper]):
        return ""
    marks = ", ".join(f"{mark} {MARKS[mark]}" for mark in marks_of(compared))
    source = f" Paper: {study.paper.source}." if study.paper.source else ""
    return source + (f" Not like for like, as our run had {marks}." if marks else "")


def means(study: Study, results: Sequence[Result]) -> Table:
    """The same as `scores`, as numbers for other programs."""
    axes, rows = axes_but(study), []
    for labels, repeats in group(results, axes).items():
        values, paper = [result.score for result in repeats], repeats[0].paper
        differs = "; ".join(MARKS[mark] for mark in marks_of(repeats))
        beside = [fmean(paper), differs] if paper else [None, None]
        rows.append([*labels, len(values), fmean(values), spread(values), *beside])
    return Table("means", "Means", [*axes, "seeds", "mean", "sd", "paper", "ours had"], rows, len(axes))


def classes(study: Study, results: Sequence[Result]) -> Table:
    axes, rows = axes_but(study), []
    for labels, repeats in group(results, axes).items():
        ours = [_with_average(result.metrics["per_class"]) for result in repeats]
        paper = {label_key(name): row for name, row in study.paper.classes(repeats[0].place).items()}
        for name in ours[0]:
            row: list[Any] = [*labels, name]
            for index, key in enumerate(CLASS_SCORES):
                theirs = paper.get(label_key(name))
                row.append(fmean(scored[name][key] for scored in ours if name in scored))
                row.append(f"{theirs[index]:.4f}{marks_of(repeats)}" if theirs else None)
            rows.append(row)
    header = [title for name in CLASS_SCORES.values() for title in (name, f"{name}, paper")]
    return Table("classes", "Scores by class", [*axes, "Label", *header], rows, len(axes) + 1)


def _with_average(per_class: dict[str, dict]) -> dict[str, dict]:
    rows = per_class.values()
    total = sum(row["support"] for row in rows)
    return per_class | {
        AVERAGE: {k: sum(row[k] * row["support"] for row in rows) / total for k in CLASS_SCORES}
    }


def runs(study: Study, results: Sequence[Result]) -> Table:
    facts = [key for key in ("backbone", "head", "seed", "file") if key not in study.axes]
    numbers = [*METRICS, "count", "left_out", "train_seconds"]
    rows = [
        [*result.labels(study.axes), *map(result.metrics.get, [*facts, *numbers]), result.cell.folder.name]
        for result in results
    ]
    keys = [*study.axes, *facts]
    return Table("runs", "Runs", [*keys, *numbers, "folder"], rows, len(keys))
