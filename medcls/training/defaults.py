"""Fills in what a recipe leaves open, from the data and the backbone. Imports no Paddle."""

import logging
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from medcls.data import Document, conform_labels, label_names
from medcls.errors import MedclsError
from medcls.models.backbones import Backbone, load_backbone
from medcls.prompts.template import Template
from medcls.recipe import Recipe, make_recipe

logger = logging.getLogger(__name__)

BACKBONES = {"zh": "ernie-health-chinese", "en": "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract"}
TEMPLATES = {"zh": "{text}的类别是{label}", "en": "{text} This is about {label}."}
JOINT_TEMPLATE = "{label} {text} {...}"
FEWEST_STEPS = 100  # a small data set gets more epochs, up to MOST_EPOCHS
FEWEST_EPOCHS, MOST_EPOCHS = 3, 20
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
    "transitions",
    "freeze",
    "drop_sentences",
    "loose_headings",
)


@dataclass(frozen=True)
class Plan:
    """A recipe with every choice made, and what it trains on."""

    recipe: Recipe
    backbone: Backbone | None  # HSLN has none
    labels: list[str]
    train: Sequence[Document]
    dev: Sequence[Document]


def make_plan(recipe: Recipe, train: Sequence[Document], dev: Sequence[Document]) -> Plan:
    labels, abstracts, language = label_names(train), train[0].is_abstract, _language(train)
    dev = conform_labels(dev, labels)
    for key, used in {
        "head=hsln": recipe.head == "hsln",
        "transitions": recipe.transitions,
        "train.drop_sentences": recipe.train.drop_sentences,
        "train.loose_headings": recipe.train.loose_headings,
    }.items():
        if used and not abstracts:
            raise MedclsError(f"{key} is for abstracts, and the training data holds single texts.")
    if recipe.train.patience and not dev:
        logger.warning("train.patience has no effect without dev data.")
    given = recipe.model_dump(exclude_none=True, exclude_unset=True)
    if recipe.head == "hsln":
        backbone, chosen = None, dict(HSLN_DEFAULTS)
        for part in (given, given.get("train", {})):
            for key in ENCODER_KEYS:
                if part.pop(key, None):
                    logger.warning("HSLN has no use for %s; it is left out.", key)
    else:
        backbone = load_backbone(recipe.backbone or BACKBONES[language])
        chosen = _encoder_defaults(recipe, backbone, abstracts, language)
    if not recipe.train.max_steps:
        batches = math.ceil(len(train) / (recipe.train.batch_size or chosen["train.batch_size"]))
        chosen["train.epochs"] = min(max(FEWEST_EPOCHS, math.ceil(FEWEST_STEPS / batches)), MOST_EPOCHS)
    return Plan(make_recipe(chosen, given), backbone, labels, train, dev)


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
