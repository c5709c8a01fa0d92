"""From a recipe and a backbone to a model that is ready to train."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.data.fields import without_titles
from medcls.inference import Manifest, Model, PromptSpec
from medcls.models.backbones import Backbone
from medcls.models.encoder import Encoder, Inputs, encode
from medcls.models.heads import (
    Transform,
    linear_head,
    read_out,
    start_from_examples,
    start_from_likeness,
    start_from_regression,
    word_head,
)
from medcls.models.prompt_network import PromptNetwork
from medcls.prompts.packing import Prompt, by_length, pack, with_a_label
from medcls.prompts.verbalizer import Verbalizer
from medcls.targets.chain import count_transitions
from medcls.training.plan import Plan, TrainingSet
from medcls.training.prompt_task import PromptTask

logger = logging.getLogger(__name__)

EXAMPLES_FOR_A_MEAN, EXAMPLES_TO_START = 32, 512
# A trained MLM head puts most masked words among its likeliest hundredth; a random one, a hundredth of them.
QUIZ_TEXTS, QUIZ_TOKENS, QUIZ_GAP, LIKELIEST, PASS_MARK = 16, 32, 6, 0.01, 0.1
FEWEST_QUESTIONS = 20


def prompt_task(plan: Plan, examples: TrainingSet, ops: Ops) -> PromptTask:
    recipe, backbone, labels = plan.recipe, plan.backbone, plan.target.labels
    assert backbone and recipe.template and recipe.max_length and recipe.layers and recipe.long_texts
    columns = plan.splits.text_columns
    paired = bool(columns) and backbone.segment_types > 1
    config = replace(backbone.config, layers=recipe.layers)
    if recipe.train.dropout is not None:
        config = replace(config, dropout=recipe.train.dropout, attention_dropout=recipe.train.dropout)
    slot = backbone.special["unk" if recipe.head == "mts" else "mask"]
    spec = PromptSpec(
        template=recipe.template,
        max_length=recipe.max_length,
        special={"cls": backbone.special["cls"], "sep": backbone.special["sep"], "slot": slot},
        long_texts=recipe.long_texts,
        columns=columns,
        second_segment=config.max_positions if paired else 0,
        compares=len(without_titles(columns)) == len(columns) == 2,
    )
    body = Encoder(config, segment_types=1 + paired)
    for name, parameter in body.named_parameters():
        parameter.set_value(backbone.weights[name][: parameter.shape[0]])

    if recipe.head == "linear":
        head, wordless = (
            linear_head(config, len(labels), recipe.seed, spec.compares),
            np.zeros(len(labels), bool),
        )
    else:
        verbalizer = Verbalizer.build(labels, recipe.label_words, backbone.tokenizer, backbone.special["unk"])
        transform, tie = (
            _pretrained_head(plan, body, ops),
            recipe.train.freeze is None and plan.target.exclusive,
        )
        head, wordless = word_head(backbone, transform, verbalizer, tie, spec.compares), verbalizer.wordless
    network = PromptNetwork(config, body, head, spec.prompter(backbone.tokenizer), ops)
    manifest = Manifest.of("prompt", plan.target, network=network.describe(), prompt=spec)
    if recipe.transitions:
        chains = (plan.target.truth([document]) for document in examples.documents)
        labelled = (chain[chain >= 0].tolist() for chain in chains if (chain >= 0).any())
        manifest.transitions = count_transitions(labelled, len(labels), recipe.transitions)

    task = PromptTask(Model(manifest, network), network, plan, examples)
    order = np.random.default_rng(recipe.seed).permutation(len(task.truth))
    if wordless.any() and plan.target.exclusive:
        names = [label for label, missing in zip(labels, wordless, strict=True) if missing]
        shown = ", ".join(names[:5]) + (", …" if len(names) > 5 else "")
        logger.info(
            "%d labels have no usable word (%s) and start from their examples' mean.", len(names), shown
        )
        start_from_examples(head, wordless, _label_means(task, order))
    if spec.compares or not plan.target.exclusive:
        labelled = order[plan.target.known(task.truth)[order]]
        features, cosine, segments = _features(task, labelled[:EXAMPLES_TO_START])
        has = plan.target.indicator(task.truth[segments])
        if not plan.target.exclusive:
            start_from_regression(head, features, has, np.log(np.diff(task.prompts.window_starts)).mean())
        if spec.compares:
            start_from_likeness(head, cosine, has)
    return task


def _pretrained_head(plan: Plan, body: Encoder, ops: Ops) -> Transform:
    """The recipe's head if the checkpoint has it. If not, equation 2 needs no weights; nothing is random."""
    backbone, kind = plan.backbone, plan.recipe.head
    assert backbone and kind in ("mts", "mlm")
    name, instead = kind.upper(), "label words are scored by their input embeddings"
    if f"{kind}.dense.weight" not in backbone.weights:
        logger.info("%s has no %s head: %s.", backbone.name, name, instead)
        return None
    whole = plan.recipe.layers == backbone.config.layers  # on lower layers, even a sound head would fail
    if kind == "mlm" and whole and not fills_in_words(backbone, body, plan.splits.train, ops):
        logger.warning(
            "The MLM head of %s cannot fill in masked words of this text: %s.", backbone.name, instead
        )
        return None
    logger.info("Using the pretrained %s head of %s.", name, backbone.name)
    return kind


def fills_in_words(backbone: Backbone, body: Encoder, documents: Sequence[Document], ops: Ops) -> bool:
    """Some checkpoints were published with an MLM head that was never trained."""
    special, prompts, answers = backbone.special, [], []
    for document in documents[:: max(1, len(documents) // QUIZ_TEXTS)][:QUIZ_TEXTS]:
        ids = backbone.tokenizer.encode(document.segments[0][:1000], add_special_tokens=False).ids
        tokens = np.array([special["cls"], *ids[:QUIZ_TOKENS], special["sep"]])
        if len(slots := np.arange(2, len(tokens) - 1, QUIZ_GAP)):
            answers += tokens[slots].tolist()
            tokens[slots] = special["mask"]
            prompts.append(Prompt(tokens, slots, slots))
    if len(answers) < FEWEST_QUESTIONS:
        return True
    vocabulary = np.arange(backbone.config.vocab_size)
    others = np.random.default_rng(0).choice(vocabulary, round(10 / LIKELIEST))  # a sample of rivals will do
    candidates = np.concatenate([answers, others])
    head = word_head(
        backbone, "mlm", Verbalizer(candidates, np.eye(len(candidates), dtype=np.float32)), tie=False
    )
    with paddle.no_grad():
        scores = head(encode(body, Inputs.of(pack(prompts), ops), ops)).numpy()
    beaten_by = (scores[:, len(answers) :] > scores.diagonal()[:, None]).mean(1)
    return bool((beaten_by <= LIKELIEST).mean() >= PASS_MARK)


def _features(task: PromptTask, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What the untrained head sees of these segments, and of others that share a sequence with them.

    Gives features [found, width], cosines [found, 1] and the segments found. Windows are averaged.
    """
    network, spans = task.network, task.prompts.spans
    prompts = [
        task.prompts[index] for index in with_a_label(spans, np.isin(np.arange(len(task.truth)), segments))
    ]
    rows, owners = [], []
    for indices in by_length(prompts, network.batch_tokens):
        inputs = Inputs.of(pack(group := [prompts[index] for index in indices]), network.ops)
        with paddle.no_grad():
            hidden, cosine = read_out(encode(network.body, inputs, network.ops), inputs)
            features = network.head.features(hidden).numpy()
        rows.append(np.hstack([features, 0 * features[:, :1] if cosine is None else cosine.numpy()]))
        owners += [prompt.segments for prompt in group]
    found, place, counts = np.unique(np.concatenate(owners), return_inverse=True, return_counts=True)
    means = np.zeros((len(found), rows[0].shape[1]), np.float32)
    np.add.at(means, place, np.concatenate(rows) / counts[place, None])
    return means[:, :-1], means[:, -1:], found


def _label_means(task: PromptTask, order: np.ndarray) -> np.ndarray:
    """[labels, width]: the mean features of each label's examples."""
    has = task.target.indicator(task.truth)
    features, _, segments = _features(
        task, np.concatenate([order[own][:EXAMPLES_FOR_A_MEAN] for own in has[order].T])
    )
    # A fold can lack a rare label, which then starts at the centre.
    return np.stack([(features[own] if own.any() else features).mean(0) for own in has[segments].T])
