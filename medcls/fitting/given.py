"""The splits of `Classifier.fit`, from what a program gives it."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from medcls.data import Document, unify_labels
from medcls.data.groups import with_groups
from medcls.data.memory import label_name, labelled_documents, to_documents
from medcls.data.options import NONE
from medcls.data.seen import Seen
from medcls.errors import MedclsError
from medcls.fitting.planning import blanks_to_learn_from
from medcls.fitting.validation import set_aside, taught
from medcls.recipe import Recipe
from medcls.training.plan import Splits

logger = logging.getLogger(__name__)


def given_splits(
    rows: Sequence[Document], dev: Any, unlabelled: Iterable[Any], indicator: Sequence[Any], recipe: Recipe
) -> Splits:
    """`indicator` names the columns of the training labels, if they came as a matrix."""
    if dev is not None and not (isinstance(dev, tuple) and len(dev) == 2):
        raise MedclsError("dev is a pair: dev=(texts, labels).")
    if not (train := unify_labels(row for row in rows if row.is_labelled)):
        raise MedclsError("No text has a label. Give labels for at least two classes.")
    abstracts, columns = train[0].is_abstract, list(train[0].fields)
    separator = scoring_separator(recipe, train[0].several_labels)
    held = (
        labelled_documents(dev[0], dev[1], abstracts, columns, indicator, separator).documents if dev else []
    )
    if unseen := [row for row in held if row.is_labelled]:
        unseen = list(compress(unseen, ~(Seen.of_texts(train).holds(unseen) | taught(unseen, recipe))))
    if left_out := len(held) - len(unseen):
        logger.warning("%d dev texts are left out, as they are blank or also trained on.", left_out)
    more = [
        *to_documents(unlabelled, abstracts, columns),
        *blanks_to_learn_from(rows, [*train, *held], recipe),
    ]
    train, share = with_groups(train), recipe.data.calibration
    train, calibration = set_aside(train, share, recipe) if share else (train, [])
    return Splits(train, unseen, calibration, more, columns={"text_column": columns} if columns else {})


def scoring_separator(recipe: Recipe, several_labels: bool) -> str | None:
    """For labels that a model is scored on, which are read as those that it was trained on were."""
    return recipe.data.label_separator if several_labels else NONE


def with_weights_and_groups(
    rows: list[Document], weights: Iterable[float] | None, groups: Iterable[Any] | None
) -> list[Document]:
    """The weights are scaled to a mean of 1, and a row of weight 0 is left out."""
    if weights is None and groups is None:
        return rows
    scaled = np.ones(len(rows)) if weights is None else np.array(list(weights), float)
    names = [""] * len(rows) if groups is None else [label_name(group) for group in groups]
    if scaled.shape != (len(rows),) or len(names) != len(rows):
        raise MedclsError(f"There are {len(rows)} texts; sample_weight and groups need one value for each.")
    if not (np.isfinite(scaled).all() and scaled.min() >= 0 < scaled.max()):
        raise MedclsError("sample_weight must be numbers of 0 or more, and not all 0.")
    scaled /= scaled[scaled > 0].mean()
    return [
        replace(row, weight=weight, group=name)
        for row, weight, name in zip(rows, scaled.tolist(), names, strict=True)
        if weight
    ]
