"""Fitting the probe: a regression on each label, starting from how like its name a text is."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from medcls.data import Document
from medcls.data.folds import segment_owners
from medcls.inference.probe import CONTEXTS, LAST_LAYER, NGRAMS, Probe, Reading, cosines
from medcls.metrics import f1_scores
from medcls.prompts.packing import offsets
from medcls.targets import Scores, Target
from medcls.targets.one_label import log_softmax
from medcls.training.features import FittingFeatures, Spool, commonest_ngrams
from medcls.training.logistic import Logistic
from medcls.training.ridge import INTERCEPT, Ridge

Read = Callable[[Sequence[Document]], Reading]

BLOCK = 2000  # segments in memory at once. A set within it is solved exactly; a larger one is tuned on one
MOST_NGRAMS, MOST_WEIGHTS = 200_000, 10_000_000  # many labels leave room for fewer n-grams
# Up to this many texts, all labels weigh alike. With more, or with sentences, that would give the rare labels
# too many rows, so they are evened out only halfway.
MOST_TO_EVEN_OUT = 500
SCALE = 8  # turns the fit into scores whose temperature is near 1
LOGISTIC_STRENGTH = 12  # times the ridge's. Past one block, log loss is points better than the ridge
# Without labels:
TEXTS_A_LABEL, ROUNDS, SHARPNESS, NAMES_SHARE, SPREAD = 5, 3, 3, 0.5, 1.1


def fit_probe(
    read: Read,
    documents: Sequence[Document],
    names: Sequence[Document],
    target: Target,
    folds: Sequence[np.ndarray],
    compares: bool,
    seed: int,
) -> tuple[Probe, np.ndarray, float]:
    """The probe, and each segment's scores [segments, labels] from a fit without its group.

    A large set gets those only for the segments in `folds`, and NaN for the others. The third is what
    macro-F1 gains from half of the rows to all of them, and for a large set NaN.
    """
    known = target.known(truth := target.truth(documents))
    has, owners = target.indicator(truth), segment_owners(documents)
    weights = known * np.array([document.weight for document in documents])[owners]
    if target.exclusive:  # or a ridge would seldom choose the rare labels
        evenness = 0.5 if target.abstracts or len(has) > MOST_TO_EVEN_OUT else 1.0
        emphasis = has @ has.sum(0).clip(1) ** -evenness
        weights *= emphasis / emphasis[known].mean()
    level = np.average(has, 0, weights)

    groups, blocks = _blocks(documents, seed)
    starts = offsets([len(document.segments) for document in documents])
    rows = [np.concatenate([np.arange(*starts[at : at + 2]) for at in block]) for block in blocks]
    readings = Spool(read([documents[at] for at in block]) for block in blocks)
    probe = _unfitted(readings, named := read(names), target, compares)
    features = Spool(FittingFeatures(probe.features(reading)) for reading in readings)
    del readings

    first, kept = next(iter(features)), known[rows[0]]
    guides = _guides(probe, named, np.eye(len(names)), target.exclusive)
    guesses = np.array([first.times(guide) for guide in guides], float)
    usual, sample = guesses.mean(1, keepdims=True), rows[0][kept]
    kernels = first.kernels()[:, kept][:, :, kept].astype(float, order="C")  # or each product copies them
    ridge = Ridge(
        kernels, (guesses - usual)[:, kept], has[sample] - level, weights[sample], groups[owners[sample]]
    )
    strengths, trust, dual, errors = solution = ridge.tuned()
    doubling = np.nan
    if len(blocks) == 1:
        with_all = _macro_f1(target, truth[sample], has[sample] - errors)
        doubling = with_all - _macro_f1(target, truth[sample], has[sample] - ridge.errors_with_half(solution))
    del ridge, kernels
    strength = np.repeat(strengths, np.diff(first.bounds)).astype(np.float32)[:, None, None]
    start = np.tensordot(trust, guides, 1).astype(np.float32)
    bias = level - np.tensordot(trust, usual, 1)[0] + INTERCEPT * dual.sum(0)

    out_of_fold = np.full(has.shape, np.nan, np.float32)
    if len(blocks) == 1:
        (duals := np.zeros(has.shape))[kept] = dual
        fitted, bias = SCALE * (start + strength * first.transposed_times(duals)), SCALE * bias
        out_of_fold[rows[0]] = first.times(fitted) + bias  # which stands for those that have no label
        out_of_fold[sample] = SCALE * (has[sample] - errors)
    else:
        logistic = Logistic(features, rows, target, has, LOGISTIC_STRENGTH * strength, SCALE * start)
        for held in folds:
            is_held = np.isin(np.arange(len(has)), held)
            fitted, bias = logistic.fit(weights * ~is_held)
            for block, own in zip(features, rows, strict=True):
                out_of_fold[own[is_held[own]]] = (block.times(fitted) + bias)[is_held[own]]
        fitted, bias = logistic.fit(weights)
    return replace(probe, weights=fitted, bias=bias.astype(np.float32)), out_of_fold, doubling


def _macro_f1(target: Target, truth: np.ndarray, fit: np.ndarray) -> float:
    answers = target.answer(Scores.of(SCALE * fit), target.calibrate(SCALE * fit, truth))
    return f1_scores(target.indicator(truth), target.indicator(answers.chosen))["macro_f1"]


def fit_to_names(
    read: Read, phrases: Sequence[Document], texts: Sequence[Document], target: Target, seed: int
) -> Probe:
    """With no labelled text. A text is like a label if it is like its `phrases`, or like texts that are.

    Each label's scores are centred, which takes every label to be about as common as the next.
    """
    named, has = read(phrases), target.indicator(target.truth(phrases))
    enough = len(texts) >= TEXTS_A_LABEL * len(target.labels)  # to show what is usual in a text
    sample = read([texts[at] for at in _blocks(texts, seed)[1][0]]) if enough else named
    probe = _unfitted([sample], named, target, compares=False)
    features = FittingFeatures(probe.features(sample))
    guide = _guides(probe, named, has / has.sum(0), True).sum(0)

    def standard(weights: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both scaled, so that these scores of the texts vary by 1 about each label's mean."""
        spread = (centred := scores - scores.mean(0)).std() + 1e-6
        return weights / spread, centred / spread

    fitted, scores = guide, guessed = standard(guide, features.times(guide))
    kernels, alone = features.kernels()[[NGRAMS, LAST_LAYER]].astype(float), np.arange(len(scores))
    strength = (
        np.repeat(np.isin(range(len(features.views)), (NGRAMS, LAST_LAYER)), np.diff(features.bounds)) / 2
    )
    for _ in range(ROUNDS * enough):  # each text is scored by a fit to the others' likeliest labels
        wanted = np.exp(log_softmax(SHARPNESS * scores))
        wanted -= wanted.mean(0)
        ridge = Ridge(kernels, np.empty((0, *wanted.shape)), wanted, np.ones(len(alone)), alone)
        _, _, dual, errors = ridge.solved(np.full(2, 0.5))
        learnt, left_out = standard(
            strength[:, None, None] * features.transposed_times(dual), wanted - errors
        )
        fitted, scores = standard(NAMES_SHARE * guide + learnt, NAMES_SHARE * guessed + left_out)
    # A name is far more like itself than any text is, so the names' own spread is too wide.
    fitted = (fitted * SPREAD * (1 if enough else 3)).astype(np.float32)
    return replace(probe, weights=fitted, bias=-features.times(fitted).mean(0))


def _blocks(documents: Sequence[Document], seed: int) -> tuple[np.ndarray, list[list[int]]]:
    """Each document's group as a number, and the indices of each block's documents. Any block is a sample."""
    numbers: dict[object, int] = {}
    groups = np.array([numbers.setdefault(d.group or d.segments, len(numbers)) for d in documents])
    order = np.argsort(
        np.array(random.Random(seed).sample(range(len(numbers)), len(numbers)))[groups], kind="stable"
    )
    before = offsets([len(documents[at].segments) for at in order])[:-1]
    return groups, [block.tolist() for block in np.split(order, np.flatnonzero(np.diff(before // BLOCK)) + 1)]


def _unfitted(readings: Iterable[Reading], names: Reading, target: Target, compares: bool) -> Probe:
    """What is usual in these texts, which the features are measured against."""
    holders, total, count = names.counts.holders, 0.0, 0
    for reading in readings:
        holders += reading.counts.holders
        total, count = total + reading.states.sum(0, float), count + len(reading.states)
    centre = np.array(total / count, np.float32)
    contexts, labels = CONTEXTS if target.abstracts else 1, len(target.labels)
    room = min(MOST_NGRAMS, MOST_WEIGHTS // labels // contexts)
    hashes, idf = commonest_ngrams(holders, count + labels, room)
    likeness = np.empty(0, np.float32)
    if compares:
        alike = cosines(next(iter(readings)).states - centre)
        likeness = np.stack([alike.mean(0), 2 * alike.std(0) + 1e-3])
    weights = np.empty((0, contexts, labels), np.float32)
    return Probe(centre, hashes, idf, likeness, weights, np.zeros(labels, np.float32))


def _guides(probe: Probe, names: Reading, shares: np.ndarray, exclusive: bool) -> np.ndarray:
    """[2, features, contexts, labels]: weights that give a text's likeness to each label's names, in n-grams
    and in the last layer. `shares` is [names, labels]."""
    # Names resemble one another more than any text, so they are measured from their own centre.
    features = FittingFeatures(replace(probe, centre=names.states.mean(0)).features(names))
    guides = np.zeros((2, features.bounds[-1], *probe.weights.shape[1:]), np.float32)
    for guide, view in zip(guides, (NGRAMS, LAST_LAYER), strict=True):
        guide[slice(*features.bounds[view : view + 2]), 0] = features.views[view].T @ shares
    return guides - guides.mean(-1, keepdims=True) if exclusive else guides
