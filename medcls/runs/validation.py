"""Scores of rows that a model was not trained on, and the temperature that they give."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_owners, split_folds
from medcls.errors import MedclsError
from medcls.inference import Model
from medcls.inference.decoding import fit_temperature, softmax
from medcls.inference.model import label_indices
from medcls.runs.splits import RunData
from medcls.training.fitting import fit
from medcls.training.plan import Plan
from medcls.training.stages import Stage

logger = logging.getLogger(__name__)


def cross_validate(plan: Plan, count: int, stage: Stage) -> np.ndarray:
    """[segments of train, labels], each from a whole training, teachers included, that never saw its text."""
    scores = np.zeros((len(segment_owners(plan.train)), len(plan.labels)), np.float32)
    for number, (rest, held, rows) in enumerate(split_folds(plan.train, count, plan.recipe.seed), 1):
        if not any(label for document in rest for label in document.labels):
            raise MedclsError("There are too few different texts to cross-validate: add data.holdout=0.")
        compute = partial(_score_fold, replace(plan, train=rest), held)
        if plan.recipe.head == "tfidf":  # too quick to be worth keeping
            scores[rows] = compute(stage)
        else:
            logger.info("Cross-validation: fold %d of %d.", number, count)
            scores[rows] = stage.scores(f"fold-{number}", compute)
    return scores


def _score_fold(plan: Plan, held: Sequence[Document], stage: Stage) -> np.ndarray:
    model, _ = fit(plan, stage)
    return model.scores(held) / (model.manifest.temperature if plan.dev or plan.calibration else 1)


def reported_probabilities(
    model: Model, data: RunData, crossed: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """[segments, labels] for the reported split, and the temperature that the model should have.

    Where that split is the only validation data, it calibrates the model. Each half of it is then reported
    under the other half's temperature, so that no row helps its own score.
    """
    own = model.manifest.temperature
    # Even where the folds' scores are reported, this pass counts the trimmed texts.
    scores = model.scores(data.reported)
    scores = scores if crossed is None else crossed
    truth = label_indices(data.reported, model.manifest.labels)
    odd, known = segment_owners(data.reported) % 2 == 1, truth >= 0
    if crossed is not None:  # a label's only example was scored by a model that had none
        known &= np.bincount(truth + 1)[truth + 1] > 1
    if not (data.reported_calibrates and (known & odd).any() and (known & ~odd).any()):
        return softmax(scores / own if crossed is None else scores), own
    even_half, odd_half, whole = (
        fit_temperature(scores[rows], truth[rows]) for rows in (known & ~odd, known & odd, known)
    )
    return softmax(scores / np.where(odd, even_half, odd_half)[:, None]), whole
