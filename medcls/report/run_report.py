"""The report that a run leaves in its folder."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from medcls.report.confusion import confusion
from medcls.report.page import write_page

ERRORS_SHOWN = 25


def write_run_report(
    path: Path,
    *,
    title: str,
    metrics: Mapping[str, Any],
    labels: Sequence[str],
    texts: Sequence[str],
    truth: np.ndarray,
    probabilities: np.ndarray,
    losses: Sequence[float],
    validations: Sequence[tuple[int, float]],
    recipe_yaml: str,
    notes: Sequence[str] = (),
) -> None:
    """Write a run's scores, training curve, errors and recipe as one HTML file.

    `texts`, `truth` and `probabilities` hold a row for each scored text; `texts` is empty if none was.
    `losses` holds one loss a step, and `validations` pairs of step and dev score; either may be empty.
    `metrics` may hold `intervals`, and TF-IDF's scores on the same texts as `baseline`.
    """
    from medcls.report.curve import training_curve  # matplotlib is slow to import

    write_page(
        "run_report.html",
        path,
        title=title,
        metrics=metrics,
        train_time=timedelta(seconds=round(metrics["train_seconds"])),
        notes=notes,
        curve=training_curve(losses, validations) if len(losses) else None,
        scored=_analyse(labels, texts, truth, probabilities) if len(texts) else None,
        recipe_yaml=recipe_yaml,
    )


def _analyse(
    labels: Sequence[str], texts: Sequence[str], truth: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    from medcls.metrics import per_class  # scikit-learn is slow to import
    from medcls.report.coverage import coverage_section

    predicted, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = np.flatnonzero(predicted != truth)
    most_confident = wrong[np.argsort(-confidence[wrong], kind="stable")[:ERRORS_SHOWN]]
    classes = per_class(truth, probabilities, labels)
    return {
        "count": len(texts),
        "classes": sorted(classes.items(), key=lambda item: -item[1]["support"]),
        "confusion": confusion(truth, predicted, labels),
        "coverage": coverage_section(truth, probabilities),
        "error_count": len(wrong),
        "errors": [
            (texts[row], labels[truth[row]], labels[predicted[row]], confidence[row])
            for row in most_confident
        ],
    }
