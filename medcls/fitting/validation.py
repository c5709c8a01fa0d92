"""Setting aside rows that nothing has seen: not the model, and not its teachers."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from medcls.data import Document, hold_out
from medcls.data.folds import segment_count, segment_owners
from medcls.families import family_of
from medcls.families.saved import read_seen
from medcls.recipe import Recipe
from medcls.training.plan import FOLDS, Splits

logger = logging.getLogger(__name__)

CALIBRATION_LABELS = 200  # enough for a temperature
ROWS_TO_SPARE = 10 * CALIBRATION_LABELS  # a set with this many labels hardly misses them
FEWEST_TO_CALIBRATE = 25  # labels
ENOUGH_SCORED = 100
SMALL_FILE = 1000  # labels; a fifth of fewer is too few to score on
BLEND_FOLDS = 3  # which, with the final training, take as long as three


def group_numbers(documents: Sequence[Document]) -> np.ndarray:
    """[segments]: each one's group, numbered in order. Scores vary by whole groups, not by single rows."""
    numbers: dict[object, int] = {}
    groups = [numbers.setdefault(document.group or id(document), len(numbers)) for document in documents]
    return np.array(groups, int)[segment_owners(documents)]


def taught(documents: Sequence[Document], recipe: Recipe) -> np.ndarray:
    """[documents]: whether a teacher was trained on each, or on another of its group."""
    seen = np.zeros(len(documents), bool)
    for teacher in recipe.teacher:
        record = read_seen(teacher)
        seen |= True if record is None else record.holds(documents)  # an older model cannot say
    groups = {document.group for document in compress(documents, seen)} - {""}
    return seen | np.array([document.group in groups for document in documents], bool)


def set_aside(
    documents: Sequence[Document], share: float, recipe: Recipe
) -> tuple[list[Document], list[Document]]:
    """Split into (train, held), with up to `share` held."""
    held = unseen = list(compress(documents, ~taught(documents, recipe)))
    if (wanted := share * len(documents)) < len(unseen):
        held = hold_out(
            unseen, share if len(unseen) == len(documents) else wanted / len(unseen), recipe.seed
        )[1]
    gone = set(map(id, held))
    return [document for document in documents if id(document) not in gone], held


def probe_folds(train: Sequence[Document]) -> tuple[int, int]:
    """The `parts` and `scored_parts` of a model with a probe, which is trained on every row."""
    return (BLEND_FOLDS, BLEND_FOLDS) if segment_count(train) <= SMALL_FILE else (FOLDS, 1)


def with_calibration(splits: Splits, recipe: Recipe) -> Splits:
    """Give a run that has no validation data some, unless `data.calibration` says how much it is to have.

    A large set spares a few rows. A small one is trained on whole, after a fold or two has been scored, and
    so is any set that has a probe.
    """
    if recipe.data.calibration is not None or splits.dev or splits.reported_calibrates or splits.only_names:
        return splits
    count, has_probe = segment_count(splits.train), family_of(recipe.head).has_probe
    if count >= ROWS_TO_SPARE and not has_probe:
        train, held = set_aside(splits.train, CALIBRATION_LABELS / count, recipe)
        logger.info("Setting aside %d rows to calibrate the scores (data.calibration).", len(held))
        return replace(splits, train=train, calibration=held)
    groups = {document.group or document.segments for document in splits.train}
    if count < FEWEST_TO_CALIBRATE or len(groups) < FOLDS or taught(splits.train, recipe).any():
        return splits
    parts, scored = (
        probe_folds(splits.train) if has_probe else (FOLDS, 1 if count >= FOLDS * ENOUGH_SCORED else 2)
    )
    return replace(splits, parts=parts, scored_parts=scored)
