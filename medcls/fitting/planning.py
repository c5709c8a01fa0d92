"""Fills in what a recipe leaves open, and refuses settings that do not fit the data, before any training."""

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from medcls.data import Document, conform_labels
from medcls.data.folds import segment_count
from medcls.data.labels import label_key
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.families.saved import model_folder
from medcls.fitting.validation import with_calibration
from medcls.inference import Manifest
from medcls.models.backbones import Backbone, load_backbone
from medcls.recipe import LABEL_MAPS, Recipe, TeachingSettings, make_recipe
from medcls.targets import target_of
from medcls.training.plan import Plan, Splits

logger = logging.getLogger(__name__)

BACKBONES = {"zh": "ernie-health-chinese", "en": "sentence-transformers/all-MiniLM-L6-v2"}
BACKBONE_KEYS = ("backbone", "layers", "template", "long_texts", "label_words", "freeze")
TUNING_KEYS = ("prior_correction", "transitions", "drop_sentences", "loose_headings")
FEWEST_STEPS = 100  # a small data set gets more epochs, up to MOST_EPOCHS
FEWEST_EPOCHS, MOST_EPOCHS = 3, 20
MOST_BLANKS = 2000  # every fold trains on them, so a sheet's thousands would take hours


def make_plan(recipe: Recipe, splits: Splits, backbone: Backbone | None = None) -> Plan:
    """`backbone` is the recipe's, if the caller has it already."""
    if splits.only_names:
        if not family_of(recipe.head).has_probe:
            raise MedclsError(
                f"head={recipe.head} needs labelled texts. With only the labels' names, use head=probe."
            )
        recipe = recipe.model_copy(update={"head": "probe"})
    family, target = family_of(recipe.head), target_of(splits.train)
    splits = replace(splits, dev=conform_labels(splits.dev, target.labels))
    plan = Plan(recipe, target, replace(splits, unlabelled=_usable_unlabelled(splits, recipe)))
    _check_against_data(plan)
    _check_teachers(plan)
    if not family.calibrates_itself:
        plan = replace(plan, splits=with_calibration(plan.splits, recipe))
    given = recipe.model_dump(exclude_none=True, exclude_unset=True)
    if recipe.head == "prompt":  # which of them is for the backbone to say
        del given["head"]
    if family.has_backbone:
        plan = replace(
            plan, backbone=backbone or load_backbone(recipe.backbone or BACKBONES[splits.language])
        )
    unused = TUNING_KEYS * (not family.tunes_a_prompt) + BACKBONE_KEYS * (not family.has_backbone)
    for part in (given, given.get("train", {})):
        for key in unused:
            if part.pop(key, None):
                logger.warning("%s has no use for %s; it is left out.", family.name, key)
    given |= {key: _in_spelling_of(target.labels, key, given[key]) for key in LABEL_MAPS if key in given}
    chosen = family.defaults(plan) | (_teaching_defaults(plan) if family.can_be_student else {})
    if family.trains_in_steps and not recipe.train.max_steps:
        chosen["train.epochs"] = _epochs(plan, chosen)
    _check_teaching(plan := replace(plan, recipe=make_recipe(chosen, given)))
    return plan


def blanks_to_learn_from(
    rows: Sequence[Document], labelled: Sequence[Document], recipe: Recipe
) -> list[Document]:
    """The rows of a half-labelled table that are to be its unlabelled text."""
    known = {(), *(document.segments for document in labelled)}
    blanks = [row for row in rows if not row.is_labelled and row.segments not in known]
    family, teaching = family_of(recipe.head), recipe.teaching
    asked = recipe.teacher or teaching.members or (recipe.data.unlabelled and not teaching.declined)
    offered = family.can_be_student and not teaching.declined
    by_default = offered and not family.has_probe  # a blend gains nothing for the time, on the whole
    if blanks and not (by_default or (family.can_be_student and asked)):
        hint = " To learn from them too, add teaching.members=1." if offered else ""
        logger.info("The %s rows with no label are not trained on.%s", f"{len(blanks):,}", hint)
        return []
    if len(blanks) > MOST_BLANKS:
        logger.info(
            "Using %s of the rows with no label. For more, name them in data.unlabelled.", f"{MOST_BLANKS:,}"
        )
        return random.Random(recipe.seed).sample(blanks, MOST_BLANKS)
    return blanks


def _epochs(plan: Plan, chosen: dict[str, Any]) -> int:
    recipe, train = plan.recipe, plan.splits.train
    by_sentence = "template" in chosen and not plan.is_joint(chosen["template"])
    labelled, batch_size = (
        segment_count(train) if by_sentence else len(train),
        recipe.train.batch_size or chosen["train.batch_size"],
    )
    examples: float = labelled + sum(map(len, recipe.label_phrases.values()))
    if recipe.teacher and not recipe.teaching.members:  # the only training is the student's
        examples += len(plan.splits.unlabelled) + recipe.teaching.splices * labelled
    return min(max(FEWEST_EPOCHS, math.ceil(FEWEST_STEPS / math.ceil(examples / batch_size))), MOST_EPOCHS)


def _usable_unlabelled(splits: Splits, recipe: Recipe) -> list[Document]:
    """Each new text once, and no more of them than the recipe allows."""
    if not splits.unlabelled:
        return []
    known = {(), *(document.segments for document in (*splits.train, *splits.dev, *splits.calibration))}
    new = list({d.segments: d for d in splits.unlabelled if d.segments not in known}.values())
    if not new and not splits.only_names:
        raise MedclsError("The unlabelled data has no text that the labelled data lacks. Give other texts.")
    if len(new) > (most := recipe.teaching.most_unlabelled):
        logger.info(
            "Using %s of %s unlabelled texts (teaching.most_unlabelled).", f"{most:,}", f"{len(new):,}"
        )
        return random.Random(recipe.seed).sample(new, most)
    return new


def _teaching_defaults(plan: Plan) -> dict[str, Any]:
    """Unlabelled text is learnt from by self-training."""
    if plan.recipe.teacher or plan.recipe.teaching.declined or not plan.splits.unlabelled:
        return {}
    return {"teaching.members": 1, "teaching.tfidf": 0.3}


def _check_against_data(plan: Plan) -> None:
    recipe, target = plan.recipe, plan.target
    for key, used in {
        "transitions": recipe.transitions,
        "train.drop_sentences": recipe.train.drop_sentences,
        "train.loose_headings": recipe.train.loose_headings,
    }.items():
        if used and not target.abstracts:
            raise MedclsError(f"{key} is for abstracts, and the training data holds {target.unit}.")
    for key, used in {
        "prior_correction": recipe.prior_correction,
        "label_shares": len(recipe.label_shares),
    }.items():
        if used and not target.exclusive:
            raise MedclsError(f"{key} is for one label a text, and the training data holds {target.unit}.")
    if recipe.train.metric not in target.headlines:
        raise MedclsError(f"For {target.unit}, train.metric is not {recipe.train.metric}: use accuracy.")
    if recipe.label_phrases and target.abstracts:
        raise MedclsError("label_phrases is for single texts, and the training data holds abstracts.")
    if recipe.labels and not plan.splits.only_names:
        raise MedclsError(
            f"The training data has labels ({', '.join(target.labels[:3])}…), and `labels` is for "
            "when there are none. Leave it out, or give the texts as data.unlabelled."
        )
    if recipe.train.patience and not plan.splits.dev:
        logger.warning("train.patience has no effect without dev data.")


def _check_teachers(plan: Plan) -> None:
    for teacher in plan.recipe.teacher:
        its = (manifest := Manifest.read(model_folder(teacher))).target
        if len(manifest.text_columns) not in (0, len(plan.splits.text_columns)):
            names = ", ".join(manifest.text_columns)
            raise MedclsError(f"The teacher {teacher} reads {names}. Name those in data.text_column.")
        if type(its) is not type(plan.target):
            raise MedclsError(
                f"The teacher {teacher} labels {its.unit}, and the training data holds {plan.target.unit}."
            )
        taught = {label_key(label) for label in its.labels}
        if missing := [label for label in plan.target.labels if label_key(label) not in taught]:
            raise MedclsError(f"The teacher {teacher} lacks the label {missing[0]}. Train it on this data.")


def _check_teaching(plan: Plan) -> None:
    """No setting may be left without effect."""
    recipe, teaching = plan.recipe, plan.recipe.teaching
    taught = recipe.teacher or teaching.members
    unlabelled = plan.splits.unlabelled and not plan.splits.only_names
    wants_teaching = unlabelled or teaching.splices or teaching.tfidf
    if (taught or wants_teaching) and not family_of(recipe.head).can_be_student:
        raise MedclsError(f"head={recipe.head} cannot learn from a teacher or from unlabelled text.")
    if wants_teaching and not taught:
        raise MedclsError(
            "Unlabelled text, teaching.splices and teaching.tfidf need a teacher: "
            "set teacher or teaching.members."
        )
    if not teaching.members and teaching.epochs != TeachingSettings().epochs:
        raise MedclsError("teaching.epochs is for a student of teaching.members. Set train.epochs instead.")
    if recipe.label_shares and not plan.splits.unlabelled:
        raise MedclsError("label_shares describes unlabelled text. Give some, or set label_shares=null.")


def _in_spelling_of(labels: list[str], key: str, given: dict[str, Any]) -> dict[str, Any]:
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
