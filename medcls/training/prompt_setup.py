"""From a recipe and a backbone to a model that is ready to train."""

from collections.abc import Sequence
from dataclasses import replace
from logging import WARNING

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.data.fields import without_titles
from medcls.errors import MedclsError
from medcls.inference import Manifest, Model, PromptSpec
from medcls.models.backbones import Backbone
from medcls.models.encoder import Encoder, Inputs, encode
from medcls.models.heads import Transform, linear_head, word_head
from medcls.models.prompt_network import PromptNetwork
from medcls.prompts.encoding import Prompts
from medcls.prompts.packing import Prompt, pack
from medcls.prompts.verbalizer import Verbalizer
from medcls.targets.chain import count_transitions
from medcls.training.head_start import (
    Examples,
    start_from_evidence,
    start_from_likeness,
    start_from_means,
    start_from_regression,
)
from medcls.training.plan import Plan, TrainingSet
from medcls.training.prompt_task import PromptTask

MOST_UNKNOWN = 0.3  # with a larger share of [UNK], the text is in a language that the backbone cannot read
LONG_TEXT = 500  # tokens; where most texts are longer, their telling sentences are searched for
# A trained MLM head puts most masked words among its likeliest hundredth; a random one, a hundredth of them.
QUIZ_TEXTS, QUIZ_TOKENS, QUIZ_GAP, LIKELIEST, PASS_MARK = 16, 32, 6, 0.01, 0.1
FEWEST_QUESTIONS = 20


def pretrained(plan: Plan, ops: Ops) -> tuple[PromptSpec, PromptNetwork]:
    """The backbone behind the recipe's template, with no head yet."""
    recipe, backbone = plan.recipe, plan.backbone
    assert backbone and recipe.template and recipe.max_length and recipe.layers and recipe.long_texts
    columns = plan.splits.text_columns
    paired = bool(columns) and backbone.segment_types > 1
    config = replace(backbone.config, layers=recipe.layers)
    if recipe.train.dropout is not None:
        config = replace(config, dropout=recipe.train.dropout, attention_dropout=recipe.train.dropout)
    head = backbone.own_head if recipe.head in ("auto", "probe") else recipe.head
    slot = backbone.special["unk" if head == "mts" else "mask"]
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
    network = PromptNetwork(config, body, spec.prompter(backbone.tokenizer), ops, recipe.train.freeze or 0)
    plan.lend_outputs(network)
    return spec, network


def readable_prompts(network: PromptNetwork, documents: Sequence[Document]) -> Prompts:
    prompts = Prompts(network.prompter, documents)
    if (share := prompts.unknown_share) > MOST_UNKNOWN:
        raise MedclsError(
            f"{share:.0%} of the training text is outside the backbone's vocabulary. "
            "Choose a backbone= for its language."
        )
    return prompts


def prompt_task(plan: Plan, examples: TrainingSet, ops: Ops) -> PromptTask:
    recipe, backbone, labels = plan.recipe, plan.backbone, plan.target.labels
    assert backbone
    spec, network = pretrained(plan, ops)
    if recipe.head == "linear":
        network.head = linear_head(network.config, len(labels), recipe.seed, spec.compares)
        wordless = np.zeros(len(labels), bool)
    else:
        verbalizer = Verbalizer.build(labels, recipe.label_words, backbone.tokenizer, backbone.special["unk"])
        transform, tie = _pretrained_head(plan, network.body, ops), recipe.train.freeze is None
        network.head = word_head(backbone, transform, verbalizer, tie, spec.compares)
        wordless = verbalizer.wordless
    manifest = Manifest.of("prompt", plan.target, network=network.describe(), prompt=spec)
    if recipe.transitions:
        chains = (plan.target.truth([document]) for document in examples.documents)
        labelled = (chain[chain >= 0].tolist() for chain in chains if (chain >= 0).any())
        manifest.transitions = count_transitions(labelled, len(labels), recipe.transitions)

    prompts = readable_prompts(network, examples.documents)
    if cut := prompts.cut.sum():
        plan.say_once(f"{cut} training texts were trimmed to fit max_length={recipe.max_length}.", WARNING)

    truth = plan.target.truth(examples.documents)
    order = np.random.default_rng(recipe.seed).permutation(len(truth))
    sample = Examples(network, prompts, plan.target.indicator(truth), order[plan.target.known(truth)[order]])
    promise = None
    if spec.long_texts == "windows" and np.median(prompts.wanted.sum(1)) > LONG_TEXT and not spec.compares:
        by_sentence = spec.model_copy(update={"long_texts": "sentences"})
        sentences = Prompts(by_sentence.prompter(backbone.tokenizer), examples.documents)
        if (promise := start_from_evidence(sample._replace(prompts=sentences))) is not None:
            manifest.prompt, network.prompter, prompts = by_sentence, sentences.prompter, sentences
            plan.say_once(
                "The labels hang on single sentences of these long texts, so each sentence is scored alone."
            )
    assert manifest.prompt
    usual = int(np.quantile(np.diff(prompts.window_starts), 0.95, method="higher"))
    manifest.prompt.usual_windows = network.prompter.usual_windows = usual
    if promise is None and not plan.target.exclusive:
        start_from_regression(sample)
    elif promise is None and wordless.any():
        names = [label for label, missing in zip(labels, wordless, strict=True) if missing]
        shown = ", ".join(names[:5]) + (", …" if len(names) > 5 else "")
        plan.say_once(
            f"{len(names)} labels have no usable word ({shown}) and start from their examples' mean."
        )
        start_from_means(sample, wordless)
    if spec.compares:
        start_from_likeness(sample)
    return PromptTask(Model(manifest, network), network, plan, examples, prompts, promise)


def _pretrained_head(plan: Plan, body: Encoder, ops: Ops) -> Transform:
    """The recipe's head if the checkpoint has it. If not, equation 2 needs no weights; nothing is random."""
    backbone, kind = plan.backbone, plan.recipe.head
    assert backbone and kind in ("mts", "mlm")
    name, instead = kind.upper(), "label words are scored by their input embeddings"
    if f"{kind}.dense.weight" not in backbone.weights:
        plan.say_once(f"{backbone.name} has no {name} head: {instead}.")
        return None
    whole = plan.recipe.layers == backbone.config.layers  # on lower layers, even a sound head would fail
    if kind == "mlm" and whole and not fills_in_words(backbone, body, plan.splits.train, ops):
        plan.say_once(
            f"The MLM head of {backbone.name} cannot fill in masked words of this text: {instead}.", WARNING
        )
        return None
    plan.say_once(f"Using the pretrained {name} head of {backbone.name}.")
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
