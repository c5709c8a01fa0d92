"""From a recipe and a backbone to a model that is ready to train."""

import logging
from dataclasses import replace

import numpy as np

from medcls.compute import Ops, paddle
from medcls.inference import Manifest, Model, PromptSpec
from medcls.models.encoder import Inputs, encode
from medcls.models.heads import linear_head, start_from_examples, word_head
from medcls.models.prompt_network import PromptNetwork
from medcls.prompts.packing import by_length, pack
from medcls.prompts.verbalizer import Verbalizer
from medcls.targets.chain import count_transitions
from medcls.training.plan import Plan, TrainingSet
from medcls.training.prompt_task import PromptTask

logger = logging.getLogger(__name__)

EXAMPLES_FOR_A_MEAN = 32


def prompt_task(plan: Plan, examples: TrainingSet, ops: Ops) -> PromptTask:
    recipe, backbone, labels = plan.recipe, plan.backbone, plan.target.labels
    assert backbone and recipe.template and recipe.max_length and recipe.layers
    config = replace(backbone.config, layers=recipe.layers)
    if recipe.train.dropout is not None:
        config = replace(config, dropout=recipe.train.dropout, attention_dropout=recipe.train.dropout)
    slot = backbone.special["unk" if recipe.head == "mts" else "mask"]
    special = {"cls": backbone.special["cls"], "sep": backbone.special["sep"], "slot": slot}
    spec = PromptSpec(template=recipe.template, max_length=recipe.max_length, special=special)

    if recipe.head in ("mts", "mlm"):
        verbalizer = Verbalizer.build(labels, recipe.label_words, backbone.tokenizer, backbone.special["unk"])
        head, wordless = (
            word_head(backbone, recipe.head, verbalizer, recipe.train.freeze is None),
            verbalizer.wordless,
        )
    else:
        head, wordless = linear_head(config, len(labels), recipe.seed), np.zeros(len(labels), bool)
    network = PromptNetwork(config, head, spec.prompter(backbone.tokenizer), ops)
    for name, parameter in network.body.named_parameters():
        parameter.set_value(backbone.weights[name][: 1 if "token_type" in name else None])

    manifest = Manifest.of("prompt", plan.target, network=network.describe(), prompt=spec)
    if recipe.transitions:
        chains = (plan.target.truth([document]) for document in examples.documents)
        labelled = (chain[chain >= 0].tolist() for chain in chains if (chain >= 0).any())
        manifest.transitions = count_transitions(labelled, len(labels), recipe.transitions)
    task = PromptTask(Model(manifest, network), network, plan, examples)
    if wordless.any():
        names = [label for label, missing in zip(labels, wordless, strict=True) if missing]
        shown = ", ".join(names[:5]) + (", …" if len(names) > 5 else "")
        logger.info(
            "%d labels have no usable word (%s) and start from their examples' mean.", len(names), shown
        )
        start_from_examples(head, wordless, _label_means(task, len(labels), recipe.seed))
    return task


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
    # A fold can lack a rare label, which then starts at the centre.
    chosen = (all_features[all_targets == label] for label in range(label_count))
    return np.stack([(rows if len(rows) else all_features).mean(0) for rows in chosen])
