"""Settings that do not fit the data are refused before any training. Imports no Paddle."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from medcls.data.labels import label_key
from medcls.errors import MedclsError
from medcls.inference import Manifest
from medcls.models.saved import model_folder
from medcls.recipe import Recipe, TeachingSettings

logger = logging.getLogger(__name__)


def check_against_data(recipe: Recipe, abstracts: bool, has_dev: bool) -> None:
    for key, used in {
        "head=hsln": recipe.head == "hsln",
        "transitions": recipe.transitions,
        "train.drop_sentences": recipe.train.drop_sentences,
        "train.loose_headings": recipe.train.loose_headings,
    }.items():
        if used and not abstracts:
            raise MedclsError(f"{key} is for abstracts, and the training data holds single texts.")
    if recipe.label_phrases and abstracts:
        raise MedclsError("label_phrases is for single texts, and the training data holds abstracts.")
    if recipe.train.patience and not has_dev:
        logger.warning("train.patience has no effect without dev data.")


def check_teaching(recipe: Recipe, has_unlabelled: bool) -> None:
    """`recipe` is resolved. No setting may be left without effect."""
    teaching = recipe.teaching
    taught, wants_teaching = (
        recipe.teacher or teaching.members,
        has_unlabelled or teaching.splices or teaching.tfidf,
    )
    if recipe.head in ("hsln", "tfidf") and (taught or wants_teaching):
        raise MedclsError(f"head={recipe.head} cannot learn from a teacher or from unlabelled text.")
    if wants_teaching and not taught:
        raise MedclsError(
            "Unlabelled text, teaching.splices and teaching.tfidf need a teacher: "
            "set teacher or teaching.members."
        )
    if not teaching.members and teaching.epochs != TeachingSettings().epochs:
        raise MedclsError("teaching.epochs is for a student of teaching.members. Set train.epochs instead.")
    if recipe.label_shares and not has_unlabelled:
        raise MedclsError("label_shares describes unlabelled text. Give some, or set label_shares=null.")


def check_teachers(teachers: Sequence[Path], labels: Sequence[str], abstracts: bool) -> None:
    for teacher in teachers:
        manifest = Manifest.read(model_folder(teacher))
        if manifest.abstracts != abstracts:
            kinds = ("single texts", "abstracts")
            raise MedclsError(
                f"The teacher {teacher} labels {kinds[manifest.abstracts]}, "
                f"and the training data holds {kinds[abstracts]}."
            )
        taught = {label_key(label) for label in manifest.labels}
        if missing := [label for label in labels if label_key(label) not in taught]:
            raise MedclsError(f"The teacher {teacher} lacks the label {missing[0]}. Train it on this data.")


def in_spelling_of(labels: Sequence[str], key: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The setting `key`, which maps labels to something, under the data's spelling of each."""
    spelling = {label_key(label): label for label in labels}
    if strangers := [label for label in given if label_key(label) not in spelling]:
        if len(strangers) == len(given):
            raise MedclsError(
                f"{key} names {strangers[0]} and none of the labels ({', '.join(labels[:5])}…). "
                f"Correct it, or drop it with {key}=null."
            )
        logger.warning("%s names labels that the training data lacks: %s.", key, ", ".join(strangers))
    return {spelling[label_key(label)]: value for label, value in given.items() if label not in strangers}
