"""The report that a run leaves in its folder."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data.document import Explanation
from medcls.metrics import HEADLINES, headline_order
from medcls.report.confusion import confusion
from medcls.report.page import write_page
from medcls.targets import Answers, Target

ERRORS_SHOWN = 25

Explain = Callable[[int, list[str]], Explanation]  # a row's reasons for these labels; None if it has none


def write_run_report(
    path: Path,
    *,
    title: str,
    metrics: Mapping[str, Any],
    target: Target,
    texts: Sequence[str],
    truth: np.ndarray,
    answers: Answers,
    losses: Sequence[float],
    validations: Sequence[tuple[int, float]],
    recipe_yaml: str,
    notes: Sequence[str] = (),
    explain: Explain = lambda row, labels: None,
) -> None:
    """Write a run's scores, training curve, errors and recipe as one HTML file.

    `texts`, `truth` and `answers` hold a row for each scored text; `texts` is empty if none was.
    `losses` holds one loss a step, and `validations` pairs of step and dev score; either may be empty.
    `metrics` may hold `intervals`, and TF-IDF's scores on the same texts as `baseline`.
    `explain` is asked about each error that is shown, the most confident first.
    """
    from medcls.report.curve import training_curve  # matplotlib is slow to import
    from medcls.report.ranking import ranking_section

    write_page(
        "run_report.html",
        path,
        title=title,
        metrics=metrics,
        train_time=timedelta(seconds=round(metrics["train_seconds"])),
        headlines={name: HEADLINES[name] for name in headline_order(metrics)},
        notes=notes,
        curve=training_curve(losses, validations) if len(losses) else None,
        scored=_analyse(target, texts, truth, answers, explain) if len(texts) else None,
        ranking=ranking_section(metrics, target, truth, answers) if "ranking" in metrics else None,
        recipe_yaml=recipe_yaml,
    )


def _analyse(
    target: Target, texts: Sequence[str], truth: np.ndarray, answers: Answers, explain: Explain
) -> dict[str, Any]:
    from medcls.report.coverage import coverage_section

    has, given, confidence = (
        target.indicator(truth),
        target.indicator(answers.chosen),
        target.confidence(answers),
    )
    wrong = np.flatnonzero((has != given).any(1))
    most_confident = wrong[np.argsort(-confidence[wrong], kind="stable")[:ERRORS_SHOWN]]

    def named(row: np.ndarray) -> str:
        return " | ".join(compress(target.labels, row)) or "(no label)"

    # A matrix and a threshold on the score mean something only where each label rules out the others.
    return {
        "count": len(texts),
        "classes": sorted(target.per_class(truth, answers).items(), key=lambda item: -item[1]["support"]),
        "confusion": confusion(truth, answers.chosen, target.labels) if target.exclusive else None,
        "coverage": coverage_section(truth, answers.probabilities) if target.exclusive else None,
        "error_count": len(wrong),
        "errors": [
            (texts[row], named(has[row]), named(given[row]), confidence[row]) for row in most_confident
        ],
        "explanations": [explain(row, list(compress(target.labels, given[row]))) for row in most_confident],
    }
