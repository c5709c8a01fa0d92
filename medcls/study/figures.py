"""What a study's plots show."""

from collections.abc import Sequence
from statistics import fmean

from medcls.recipe import DataSettings
from medcls.report.study_plots import Plot, Point, loss_curves, size_curves
from medcls.report.study_report import Distribution
from medcls.study.axes import TEST
from medcls.study.grid import Study
from medcls.study.results import METRICS, Result, axes_but, group, marks_of
from medcls.study.statistics import spread

SIZES = {"data.fraction": "Share of the training data", "data.shots": "Examples a label"}


def size_plots(study: Study, results: Sequence[Result]) -> list[Plot]:
    """A line for each level of the `compare` axis, and a plot for each combination of the others."""
    size = next((key for key in SIZES if key in study.axes and len(study.axes[key].levels) > 1), None)
    if size is None:
        return []
    lines = [axis for axis in axes_but(study, size) if axis == study.file.compare]
    panels, plots = axes_but(study, size, *lines), []
    sized = [result for result in results if result.place[size].label != "null"]
    for labels, members in group(sized, panels).items():
        curves = {
            " ".join(line) or "Ours": sorted(
                _point(float(label), repeats) for (label,), repeats in group(runs, [size]).items()
            )
            for line, runs in group(members, lines).items()
        }
        paper = [result for result in members if result.paper]
        caption = _caption(panels, labels) + (f" (dashed: the paper{marks_of(paper)})" if paper else "")
        axis_titles = SIZES[size], METRICS[study.file.metric]
        plots.append(size_curves(caption, curves, *axis_titles, percent=size == "data.fraction"))
    return plots


def _point(size: float, repeats: Sequence[Result]) -> Point:
    scores, paper = [result.score for result in repeats], repeats[0].paper
    return Point(size, fmean(scores), spread(scores) or 0.0, fmean(paper) if paper else None)


def loss_plots(study: Study, results: Sequence[Result]) -> list[Plot]:
    lines = [study.file.compare] if study.file.compare else axes_but(study, TEST)[-1:]
    panels = axes_but(study, TEST, *lines)
    results = [result for result in results if result.run.losses]  # TF-IDF takes no steps
    return [
        loss_curves(
            _caption(panels, labels),
            {" ".join(line) or "Loss": runs[0].run.losses for line, runs in group(members, lines).items()},
        )
        for labels, members in group(results, panels).items()
    ]


def _caption(axes: Sequence[str], labels: Sequence[str]) -> str:
    return ", ".join(f"{axis}: {label}" for axis, label in zip(axes, labels, strict=True))


def _source(data: DataSettings) -> str:
    if data.train:
        return str(data.train)
    return f"{data.name} in {data.dir}" if data.name and data.dir else str(data.name or data.dir)


def distributions(results: Sequence[Result]) -> list[Distribution]:
    """Each training set at the largest size that a run used, and each file that was scored."""
    training: dict[str, dict[str, int]] = {}
    scored: dict[str, Distribution] = {}
    for result in sorted(results, key=lambda result: -sum(result.run.train_labels.values())):
        data = result.cell.recipe.data
        training.setdefault(_source(data), result.run.train_labels)
        if TEST in result.place:
            data = result.cell.tests[result.place[TEST]]
        file, split = result.metrics["file"], result.metrics["split"]
        source = f"{file} ({split})" if data.test or data.train else f"{file} of {_source(data)}"
        support = {label: row["support"] for label, row in result.metrics["per_class"].items()}
        scored.setdefault(result.metrics["sha256"], Distribution(f"Scored on {source}", support))
    return [
        *(Distribution(f"Trained on {name}", counts) for name, counts in training.items()),
        *scored.values(),
    ]
