"""Scores a model on labelled documents, and says what was scored."""

import logging
from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document
from medcls.data.document import CUT, UNREADABLE
from medcls.families.saved import read_seen
from medcls.files import checksum
from medcls.fitting.validation import group_numbers
from medcls.inference import Model
from medcls.metrics import headline_order
from medcls.ranking_metrics import RANKING_SCORES, ranking, threshold_in_words
from medcls.report.card import caveats
from medcls.runs.advice import advice
from medcls.targets import Answers, Target

logger = logging.getLogger(__name__)


def scored_rows(target: Target, truth: np.ndarray, answers: Answers) -> np.ndarray:
    """[segments]: those that have a true label, and to which the model gave an answer."""
    return target.known(truth) & (answers.notes != UNREADABLE)


def headlines(
    target: Target, documents: Sequence[Document], answers: Answers, rank_by: str | None = None
) -> dict[str, Any]:
    """The main scores and their 95% intervals. With two classes or `rank_by`, those of a ranking too."""
    if not (known := scored_rows(target, truth := target.truth(documents), answers)).any():
        return dict.fromkeys((*target.headlines, "intervals"))
    truth, answers, groups = truth[known], answers.take(known), group_numbers(documents)[known]
    scores = {**target.measure(truth, answers), "intervals": target.intervals(truth, answers, groups)}
    if (label := target.label_to_rank(truth, rank_by)) is None:
        return scores
    column = target.labels.index(label)
    ranked = ranking(target.indicator(truth)[:, column], answers.probabilities[:, column], groups)
    ranked["intervals"] = scores["intervals"] | ranked["intervals"]
    return scores | ranked | {"ranking": {"label": label, **ranked["ranking"]}}


def score(
    model: Model,
    documents: Sequence[Document],
    split: str,
    file: Path | None,
    answers: Answers | None = None,
    rank_by: str | None = None,
) -> dict[str, Any]:
    """The keys of `metrics.json`. `answers` stand in for the model's, where a run already has them."""
    answers, manifest, target = answers or model.answers(documents), model.manifest, model.manifest.target
    known = scored_rows(target, truth := target.truth(documents), answers)
    return {
        **headlines(target, documents, answers, rank_by),
        "baseline": None,  # a run adds it, having the training data
        "calibrated": model.is_calibrated,
        "train_seconds": manifest.train_seconds,
        "split": split,
        "file": file and file.name,
        "sha256": file and checksum(file),
        "count": int(known.sum()),
        "left_out": 0,
        "trimmed": int((answers.notes == CUT).sum()),
        "unreadable": int((answers.notes == UNREADABLE).sum()),
        **{key: manifest.recipe[key] for key in ("backbone", "head", "seed")},
        "per_class": target.per_class(truth[known], answers.take(known)) if known.any() else {},
    }


def trained_on(folder: Path, documents: Sequence[Document]) -> np.ndarray:
    """[documents]: whether the model in `folder` has seen each one."""
    if (seen := read_seen(folder)) is None:
        logger.warning("This model is older than the record of training rows, so those cannot be left out.")
        return np.zeros(len(documents), bool)
    return seen.holds(documents)


def not_trained_on(folder: Path, documents: Sequence[Document]) -> list[Document]:
    return list(compress(documents, ~trained_on(folder, documents)))


def cautions(metrics: dict[str, Any]) -> list[str]:
    """What follows the scores, on the console and in the report."""
    return [*caveats(metrics), *_movement(metrics), *advice(metrics)]


def _movement(metrics: dict[str, Any]) -> list[str]:
    if not (earlier := metrics.get("earlier")):
        return []
    if not earlier["count"]:
        return ["The earlier run scored none of these texts, so the two cannot be compared."]
    move = "{} {against:.3f} -> {model:.3f} ({difference:+.3f}; {interval[0]:+.3f} to {interval[1]:+.3f})"
    moves = (move.format(name, **earlier["scores"][name]) for name in headline_order(metrics)[:2])
    return [f"Since the earlier run, on the {earlier['count']:,} that both scored: {', '.join(moves)}."]


def _review_lines(metrics: dict[str, Any]) -> Iterator[str]:
    review, kinds = (
        metrics.get("review", {}),
        {"mistakes": "probable mistakes", "to_label": "rows worth labelling"},
    )
    if found := " and ".join(f"{kind} ({review[key]:,})" for key, kind in kinds.items() if review.get(key)):
        yield f"review.xlsx starts with {found}. Label some, and train on it with --overwrite."
    if count := review.get("unscored"):
        yield f"{count:,} of its rows have no guess, as the table is long. `medcls predict` labels them all."


def summary(metrics: dict[str, Any]) -> str:
    if not metrics["count"]:
        return "\n".join(
            ["No labelled data was left to score on.", *cautions(metrics), *_review_lines(metrics)]
        )
    names = headline_order(metrics)
    lines = ["  ".join(f"{name} {metrics[name]:.4f}" for name in names)]
    if bounds := metrics.get("intervals"):  # older run folders have neither
        lines.append(
            "95% intervals: "
            + "  ".join(f"{name} {bounds[name][0]:.3f}-{bounds[name][1]:.3f}" for name in names)
        )
    if baseline := metrics.get("baseline"):
        lines.append("TF-IDF baseline: " + "  ".join(f"{name} {baseline[name]:.4f}" for name in names))
    for name, member in metrics.get("members", {}).items():
        alone = "  ".join(f"{score} {member[score]:.4f}" for score in names)
        lines.append(f"The {name} alone: {alone}  ({member['share']:.0%} of the model)")
    split = "" if metrics["split"] == "given" else f", {metrics['split']}"
    unit = "texts" if "micro_f1" in metrics else "labels"
    source = f"{metrics['count']:,} {unit} of {metrics['file']}{split}"
    return "\n".join(
        [
            *lines,
            f"{source}; {metrics['backbone'] or metrics['head']}, seed {metrics['seed']}",
            *_ranking_lines(metrics),
            *cautions(metrics),
            *_review_lines(metrics),
        ]
    )


def _ranking_lines(metrics: dict[str, Any]) -> list[str]:
    if not (found := metrics.get("ranking")):
        return []
    bounds, baseline = metrics["intervals"], metrics.get("baseline") or {}
    scores = "  ".join(
        f"{name} {metrics[name]:.4f} ({bounds[name][0]:.3f}-{bounds[name][1]:.3f}"
        + (f"; TF-IDF {baseline[name]:.4f})" if name in baseline else ")")
        for name in RANKING_SCORES
    )
    recalls = "  ".join(f"{float(share):.0%}: {recall:.2f}" for share, recall in found["recall_at"].items())
    details = [f"Recall after reading the top {recalls}", *threshold_in_words(found)]
    return [f"Ranking by {found['label']}: {scores}", *(f"  {line}" for line in details)]
