"""Fills in what a recipe leaves open, from the data and the backbone. Imports no Paddle."""

import logging
import math
import random
import re
from collections.abc import Sequence
from typing import Any

from medcls.data import Document, conform_labels, label_names
from medcls.errors import MedclsError
from medcls.models.backbones import Backbone, load_backbone
from medcls.prompts.template import Template
from medcls.recipe import Recipe, make_recipe
from medcls.training.checks import check_against_data, check_teachers, check_teaching, in_spelling_of
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

BACKBONES = {"zh": "ernie-health-chinese", "en": "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract"}
TEMPLATES = {"zh": "{text}的类别是{label}", "en": "{text} This is about {label}."}
JOINT_TEMPLATE = "{label} {text} {...}"
FEWEST_STEPS = 100  # a small data set gets more epochs, up to MOST_EPOCHS
FEWEST_EPOCHS, MOST_EPOCHS = 3, 20
SMALL_SET = 1000  # texts
SPLICED_TEXTS, MOST_SPLICES = 2400, 8  # for a small set: in all, and for each labelled text
HSLN_DEFAULTS: dict[str, Any] = {  # its authors' settings
    "train.lr": 0.003,
    "train.schedule": "exponential",
    "train.warmup": 0,
    "train.weight_decay": 0,
    "train.clip": 10,
    "train.dropout": 0.5,
    "train.batch_size": 40,
}
ENCODER_KEYS = (
    "backbone",
    "layers",
    "template",
    "label_words",
    "prior_correction",
    "transitions",
    "freeze",
    "drop_sentences",
    "loose_headings",
)


def make_plan(
    recipe: Recipe,
    train: Sequence[Document],
    dev: Sequence[Document],
    calibration: Sequence[Document] = (),
    unlabelled: Sequence[Document] = (),
) -> Plan:
    labels, abstracts, language = label_names(train), train[0].is_abstract, _language(train)
    dev = conform_labels(dev, labels)
    check_against_data(recipe, abstracts, bool(dev))
    unlabelled = _usable(unlabelled, [*train, *dev, *calibration], recipe)
    check_teachers(recipe.teacher, labels, abstracts)
    given = recipe.model_dump(exclude_none=True, exclude_unset=True)
    if recipe.head in ("hsln", "tfidf"):
        backbone, chosen = None, dict(HSLN_DEFAULTS) if recipe.head == "hsln" else {}
        for part in (given, given.get("train", {})):
            for key in ENCODER_KEYS:
                if part.pop(key, None):
                    name = "HSLN" if recipe.head == "hsln" else "TF-IDF"
                    logger.warning("%s has no use for %s; it is left out.", name, key)
    else:
        backbone = load_backbone(recipe.backbone or BACKBONES[language])
        chosen = _encoder_defaults(recipe, backbone, abstracts, language)
        small = recipe.small_data and len(train) <= SMALL_SET and not (abstracts or recipe.teacher)
        if small and chosen["layers"] >= 12 and "freeze" not in recipe.train.model_fields_set:
            chosen |= {"train.freeze": chosen["layers"] // 2, "train.lr": 2 * chosen["train.lr"]}
        chosen |= _teaching_defaults(recipe, small, len(train), len(unlabelled))
    for key in ("label_phrases", "label_shares"):
        given[key] = in_spelling_of(labels, key, getattr(recipe, key))
    if not recipe.train.max_steps and recipe.head != "tfidf":
        batch_size = recipe.train.batch_size or chosen["train.batch_size"]
        chosen["train.epochs"] = _epochs(recipe, len(train), len(unlabelled), batch_size)
    check_teaching(recipe := make_recipe(chosen, given), bool(unlabelled))
    return Plan(recipe, backbone, labels, train, dev, calibration, unlabelled)


def _epochs(recipe: Recipe, labelled: int, unlabelled: int, batch_size: int) -> int:
    examples: float = labelled + sum(map(len, recipe.label_phrases.values()))
    if recipe.teacher and not recipe.teaching.members:  # the only training is the student's
        examples += unlabelled + recipe.teaching.splices * labelled
    return min(max(FEWEST_EPOCHS, math.ceil(FEWEST_STEPS / math.ceil(examples / batch_size))), MOST_EPOCHS)


def _usable(unlabelled: Sequence[Document], labelled: Sequence[Document], recipe: Recipe) -> list[Document]:
    """Each new text once, and no more of them than the recipe allows."""
    if not unlabelled:
        return []
    known = {(), *(document.segments for document in labelled)}
    new = list({d.segments: d for d in unlabelled if d.segments not in known}.values())
    if not new:
        raise MedclsError("The unlabelled data has no text that the labelled data lacks. Give other texts.")
    if len(new) > (most := recipe.teaching.most_unlabelled):
        logger.info(
            "Using %s of %s unlabelled texts (teaching.most_unlabelled).", f"{most:,}", f"{len(new):,}"
        )
        return random.Random(recipe.seed).sample(new, most)
    return new


def _teaching_defaults(recipe: Recipe, small: bool, labelled: int, unlabelled: int) -> dict[str, Any]:
    declined = "members" in recipe.teaching.model_fields_set and not recipe.teaching.members
    if recipe.teacher or declined or not (small or unlabelled):
        return {}
    defaults = {"teaching.members": 1, "teaching.tfidf": 0.3}
    if small:  # it trains in seconds, which leaves time for an ensemble
        splices = min(MOST_SPLICES, max(0, SPLICED_TEXTS - unlabelled) / labelled)
        defaults |= {"teaching.members": 2, "teaching.splices": round(splices, 1)}
    return defaults


def _encoder_defaults(recipe: Recipe, backbone: Backbone, abstracts: bool, language: str) -> dict[str, Any]:
    config, layers = backbone.config, recipe.layers or backbone.config.layers
    for key, asked, most in (
        ("layers", recipe.layers, config.layers),
        ("max_length", recipe.max_length, config.max_positions),
        ("train.freeze", recipe.train.freeze, layers - 1),
    ):
        if asked and asked > most:
            raise MedclsError(f"{key} is {asked}, but with {backbone.name} it can be at most {most}.")
    template = JOINT_TEMPLATE if abstracts else "{text}" if recipe.head == "linear" else TEMPLATES[language]
    joint = Template.parse(recipe.template or template, needs_slot=False).joint
    if recipe.train.drop_sentences and not joint:
        raise MedclsError("train.drop_sentences needs a joint template, one that ends in {...}.")
    return {
        "backbone": backbone.name,
        "layers": layers,
        "head": "mts" if backbone.family == "electra" and "mlm.bias" not in backbone.weights else "mlm",
        "template": template,
        "max_length": config.max_positions,  # padding costs nothing, so no text is cut sooner than it must be
        "transitions": 1.0 if joint and abstracts else 0.0,
        "train.batch_size": 4 if joint and abstracts else 16,
        # Narrower models want higher rates: 5e-5 for BERT base, 2e-4 for MiniLM.
        "train.lr": min(1e-3, 5e-5 * (768 / config.hidden_size) ** 2),
    }


def _language(documents: Sequence[Document]) -> str:
    sample = " ".join(d.segments[0][:200] for d in documents[:: max(1, len(documents) // 500)] if d.segments)
    return "zh" if len(re.findall("[一-鿿]", sample)) > len(re.findall("[A-Za-z]+", sample)) else "en"
