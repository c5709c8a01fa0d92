"""Roughly how long a run takes: its multiplications, at the pace of this machine.

Every epoch counts, even where `train.patience` may stop sooner. It has not been checked on a GPU.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_count
from medcls.families import family_of
from medcls.fitting.forecast import SCORING, Forecast
from medcls.inference import PromptSpec
from medcls.prompts.encoding import Prompts
from medcls.training.plan import Plan

SAMPLE_SEGMENTS = 400
EFFICIENCY = 0.8  # of a whole step, against its largest products alone
LAST_LAYER = 0.2  # of another layer's work, since most of it is done at the slots alone
UPDATE_TOKENS = 30  # updating a layer's weights takes as long as training it on these
LAUNCH_SECONDS = 0.0015  # for each layer of a step: a card goes no faster than Python starts operations
HSLN_PRODUCTS = 12  # a character, times the square of the width
# On any machine: the report; the TF-IDF model or baseline, which samples a large set; the probe's ridge.
RUN_SECONDS, TFIDF_SECONDS_A_CHARACTER, TFIDF_MOST_SECONDS, PROBE_SECONDS_A_SEGMENT = 2, 2e-6, 30, 0.002


class Pace(NamedTuple):
    device: str
    products_a_second: float


@cache
def pace(device: str, precision: str) -> Pace:
    """A study for `device=gpu` may be meant for a cluster, so this machine need not have a card."""
    from medcls.compute import choose_ops
    from medcls.compute.pace import products_a_second

    ops = choose_ops("cpu" if device == "cpu" else "auto", precision)
    return Pace("GPU" if ops.on_gpu else "CPU", EFFICIENCY * products_a_second(ops))


def run_seconds(plan: Plan, tested: int, scale: float = 1.0) -> float:
    """`tested` counts the test sets' documents. Each document of the plan stands for `scale` real ones."""
    recipe, train, family = plan.recipe, plan.splits.train, family_of(plan.recipe.head)
    sample = train[:: max(1, segment_count(train) // SAMPLE_SEGMENTS)]
    characters = sum(len(text) for document in sample for text in document.segments) / len(sample)
    seconds = RUN_SECONDS + min(
        TFIDF_SECONDS_A_CHARACTER * characters * len(train) * scale, TFIDF_MOST_SECONDS
    )
    if not family.uses_paddle:
        return seconds

    machine = pace(recipe.device, recipe.precision)
    if not family.has_backbone:
        passes = _passes(plan, 1, scale) + SCORING * tested
        return (
            seconds
            + 3 * passes * characters * HSLN_PRODUCTS * recipe.hsln.width**2 / machine.products_a_second
        )

    assert plan.backbone and recipe.layers
    config, lengths, frozen = plan.backbone.config, _lengths(plan, sample), recipe.train.freeze or 0
    weights = 2 * config.hidden_size * (2 * config.hidden_size + config.intermediate_size)
    # The seconds of one layer's forward pass, on a token's weights and on a whole document.
    token = weights / machine.products_a_second
    document = token * (lengths * (1 + 2 * lengths * config.hidden_size / weights)).sum() / len(sample)
    read = scale * (len(train) + len(plan.splits.dev) + len(plan.splits.reported)) + tested
    seconds += read * document * (recipe.layers if family.has_probe else frozen)
    seconds += family.has_probe * PROBE_SECONDS_A_SEGMENT * segment_count(train) * scale
    if family.trains_in_steps:
        sequences, layers = len(lengths) / len(sample), recipe.layers - frozen
        passes = _passes(plan, sequences, scale) + SCORING * tested
        steps = passes * sequences / (recipe.train.batch_size or 1)
        arithmetic = 3 * (
            passes * document * (layers - 1 + LAST_LAYER) + steps * layers * UPDATE_TOKENS * token
        )
        seconds += max(arithmetic, steps * layers * LAUNCH_SECONDS * (machine.device == "GPU"))
    return seconds


def _lengths(plan: Plan, documents: Sequence[Document]) -> np.ndarray:
    """The tokens in each of the documents' sequences, with the template and any context."""
    assert plan.backbone
    reading = plan.recipe.model_dump(include={"template", "max_length", "long_texts"})
    special = plan.backbone.special | {"slot": plan.backbone.special["mask"]}
    spec = PromptSpec(**reading, special=special, columns=plan.splits.text_columns)
    prompts = Prompts(spec.prompter(plan.backbone.tokenizer), documents)
    return np.array([len(prompts[index].tokens) for index in range(len(prompts))], float)


def _passes(plan: Plan, examples_a_document: float, scale: float) -> float:
    """The documents trained on, through every epoch, fold and teacher. Scoring one counts for less."""
    recipe, splits, settings = plan.recipe, plan.splits, plan.recipe.train
    train = list(splits.train)
    if recipe.teacher and not recipe.teaching.members:
        train += [*splits.unlabelled, *train * round(recipe.teaching.splices)]
    if settings.max_steps:
        documents = settings.max_steps * (settings.batch_size or 1) / examples_a_document
        plan = plan.with_training(max_steps=None, epochs=documents / (scale * len(train)))
    fold = plan.trained_on(train[len(train) // splits.parts :])
    return scale * Forecast([*[fold] * splits.scored_parts, plan.trained_on(train)]).examples
