"""A study's paired tests, as tables."""

from collections.abc import Sequence
from dataclasses import replace

from medcls.report.table import Table
from medcls.study.axes import NO_BACKBONE, SEED
from medcls.study.grid import Study
from medcls.study.results import Result, axes_but, group, marks_of
from medcls.study.statistics import normality, paired_test


def comparisons(study: Study, results: Sequence[Result]) -> list[Table]:
    """Each level of the `compare` axis against its first, over the seeds that both finished."""
    if not (axis := study.file.compare):
        return []
    axes, tests, shapiro = axes_but(study, axis), [], []
    first = study.axes[axis].levels[0].label
    if "backbone" in axes:
        results = _under_every_backbone(study, results)
    for labels, members in group(results, axes).items():
        levels = dict(group(members, [axis]))
        baselines = {result.place.get(SEED): result for result in levels.pop((first,), [])}
        for (label,), repeats in levels.items():
            pairs = [(baselines[seed], r) for r in repeats if (seed := r.place.get(SEED)) in baselines]
            if not pairs:
                continue
            before, after = ([result.score for result in side] for side in zip(*pairs, strict=True))
            test = paired_test(before, after)
            row = [*labels, label, len(pairs), test.difference, test.low, test.high]
            tests.append([*row, _p(test.p_two_sided), _p(test.p_greater), *_papers_test(pairs[0])])
            differences = [b - a for a, b in zip(before, after, strict=True)]
            shapiro.append([*labels, label, *(_p(normality(v)) for v in (before, after, differences))])
    header = ["Pairs", "Difference", "95% from", "95% to", "p, two-sided", "p, greater"]
    note = (
        "Paired t-test over seeds, with no correction for multiple comparisons; it needs two pairs or more."
    )
    keys = [*axes, axis]
    header += ["Paper's difference", "Paper's p, greater"]
    normal = "The t-test assumes that the differences are normal; a p-value under 0.05 speaks against that."
    return [
        Table("comparisons", f"Against {first}", [*keys, *header], tests, len(keys), note),
        Table(
            "normality",
            "Shapiro–Wilk p",
            [*keys, first, "This level", "Differences"],
            shapiro,
            len(keys),
            normal,
        ),
    ]


def _under_every_backbone(study: Study, results: Sequence[Result]) -> list[Result]:
    """A model with no backbone ran once, and is compared with the runs on each."""
    return [
        replace(result, place=result.place | {"backbone": level})
        for level in study.axes["backbone"].levels
        for result in results
        if result.place["backbone"] in (level, NO_BACKBONE)
    ]


def _papers_test(pair: tuple[Result, Result]) -> list[str | None]:
    before, after = (result.paper for result in pair)
    if not before or len(before) != len(after):
        return [None, None]
    test, marks = paired_test(before, after), marks_of(pair)
    return [
        f"{test.difference:.4f}{marks}",
        None if test.p_greater is None else f"{_p(test.p_greater)}{marks}",
    ]


def _p(value: float | None) -> str | None:
    return None if value is None else f"{value:.4g}"
