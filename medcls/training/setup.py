"""From a recipe and a backbone to a model that is ready to train."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.data.labels import label_key
from medcls.errors import MedclsError
from medcls.inference import Manifest, Model, PromptSpec
from medcls.models.backbones import Backbone
from medcls.models.encoder import Inputs, encode
from medcls.models.heads import linear_head, start_from_examples, word_head
from medcls.models.prompt_model import PromptModel
from medcls.prompts.packing import by_length, pack
from medcls.prompts.verbalizer import Verbalizer
from medcls.recipe import Recipe
from medcls.training.prompt_task import PromptTask

logger = logging.getLogger(__name__)

EXAMPLES_FOR_A_MEAN = 32


def prompt_task(
    recipe: Recipe, backbone: Backbone, documents: Sequence[Document], labels: list[str], ops: Ops
) -> PromptTask:
    """`recipe` is resolved: it leaves no choice open."""
    assert recipe.template and recipe.max_length and recipe.layers
    config = replace(backbone.config, layers=recipe.layers)
    if recipe.train.dropout is not None:
        config = replace(config, dropout=recipe.train.dropout, attention_dropout=recipe.train.dropout)
    slot = backbone.special["unk" if recipe.head == "mts" else "mask"]
    special = {"cls": backbone.special["cls"], "sep": backbone.special["sep"], "slot": slot}
    spec = PromptSpec(template=recipe.template, max_length=recipe.max_length, special=special)

    if recipe.head in ("mts", "mlm"):
        words = _words_of(labels, recipe.label_words)
        verbalizer = Verbalizer.build(labels, words, backbone.tokenizer, backbone.special["unk"])
        head, wordless = (
            word_head(backbone, recipe.head, verbalizer, recipe.train.freeze is None),
            verbalizer.wordless,
        )
    else:
        head, wordless = linear_head(config, len(labels), recipe.seed), np.zeros(len(labels), bool)
    network = PromptModel(config, head, spec.prompter(backbone.tokenizer), ops)
    for name, parameter in network.body.named_parameters():
        parameter.set_value(backbone.weights[name][: 1 if "token_type" in name else None])

    manifest = Manifest(
        kind="prompt",
        labels=labels,
        abstracts=documents[0].is_abstract,
        network=network.describe(),
        prompt=spec,
        recipe=recipe.portable(),
    )
    task = PromptTask(Model(manifest, network), network, documents, recipe.train)
    if wordless.any():
        names = [label for label, missing in zip(labels, wordless, strict=True) if missing]
        shown = ", ".join(names[:5]) + (", …" if len(names) > 5 else "")
        logger.info(
            "%d labels have no usable word (%s) and start from their examples' mean.", len(names), shown
        )
        start_from_examples(head, wordless, _label_means(task, len(labels), recipe.seed))
    return task


def _words_of(labels: list[str], given: dict[str, list[str]]) -> dict[str, list[str]]:
    """`label_words` under the data's spelling of each label."""
    spelling = {label_key(label): label for label in labels}
    if strangers := [label for label in given if label_key(label) not in spelling]:
        if len(strangers) == len(given):
            raise MedclsError(
                f"label_words names {strangers[0]} and none of the labels ({', '.join(labels[:5])}…). "
                "Correct it, or drop it with label_words=null."
            )
        logger.warning("label_words names labels that the training data lacks: %s.", ", ".join(strangers))
    return {spelling[label_key(label)]: words for label, words in given.items() if label not in strangers}


def _label_means(task: PromptTask, label_count: int, seed: int) -> np.ndarray:
    """[labels, width]: what the untrained head sees at the slots of each label's examples."""
    network, order = task.network, np.random.default_rng(seed).permutation(len(task.targets))
    segments = [order[task.targets[order] == label][:EXAMPLES_FOR_A_MEAN] for label in range(label_count)]
    holders = np.searchsorted(task.prompts.spans[:, 1], np.concatenate(segments), side="right")
    prompts = [task.prompts[index] for index in np.unique(holders)]
    features, targets = [], []
    for indices in by_length(prompts, network.batch_tokens):
        group = [prompts[index] for index in indices]
        with paddle.no_grad():
            hidden = encode(network.body, Inputs.of(pack(group), network.ops), network.ops)
            features.append(network.head.features(hidden).numpy())
        targets += [task.targets[prompt.segments] for prompt in group]
    all_features, all_targets = np.concatenate(features), np.concatenate(targets)
    return np.stack([all_features[all_targets == label].mean(0) for label in range(label_count)])
