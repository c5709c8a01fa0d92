"""The splits of `Classifier.fit`, from what a program gives it."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from medcls.data import Document, ReadOptions, unify_labels
from medcls.data.groups import with_groups
from medcls.data.identifiers import UNKNOWN
from medcls.data.memory import Labelled, is_missing, label_name, labelled_documents, to_documents
from medcls.data.seen import Seen
from medcls.errors import MedclsError
from medcls.fitting.names import given_names, named_splits
from medcls.fitting.planning import blanks_to_learn_from
from medcls.fitting.validation import set_aside, taught
from medcls.recipe import Recipe
from medcls.training.plan import Splits

logger = logging.getLogger(__name__)


def given_splits(given: Labelled, dev: Any, unlabelled: Iterable[Any], recipe: Recipe) -> Splits:
    rows, familiar = given.documents, {"label_separator": given.separator}
    if dev is not None and not (isinstance(dev, tuple) and len(dev) == 2):
        raise MedclsError("dev is a pair: dev=(texts, labels).")
    if not (train := unify_labels(row for row in rows if row.is_labelled)):
        if given_names(recipe) and dev is None:
            return named_splits(recipe, [*rows, *to_documents(unlabelled, abstracts=False)])
        raise MedclsError(
            "No text has a label. Give labels for at least two classes, or name them in label_words."
        )
    abstracts, columns = train[0].is_abstract, list(train[0].fields)
    options = ReadOptions(familiar=familiar)
    held = (
        labelled_documents(dev[0], dev[1], abstracts, columns, given.indicator or (), options).documents
        if dev
        else []
    )
    if not train[0].several_labels and any(row.several_labels for row in held):
        raise MedclsError("dev has lists of labels, and each training text has one. Give each dev text one.")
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
    return Splits(
        train, unseen, calibration, more, columns=familiar | ({"text_column": columns} if columns else {})
    )


def with_weights_and_groups(
    rows: list[Document], weights: Iterable[float] | None, groups: Iterable[Any] | None
) -> list[Document]:
    """The weights are scaled to a mean of 1, and a row of weight 0 is left out."""
    if weights is None and groups is None:
        return rows
    scaled = np.ones(len(rows)) if weights is None else np.array(list(weights), float)
    names = [""] * len(rows) if groups is None else list(map(_group_name, groups))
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


def _group_name(group: Any) -> str:
    """As in a file, a row whose patient is not known belongs to none."""
    name = "" if is_missing(group) else label_name(group)
    return "" if name.casefold() in UNKNOWN else name
