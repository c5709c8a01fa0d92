"""Logistic regression on hashed n-grams: the lightest student. It is meant to learn from a teacher."""

from functools import reduce
from pathlib import Path

import numpy as np

from medcls.data.folds import segment_count, segment_owners
from medcls.families import Family
from medcls.inference import Manifest, Model, Scorer
from medcls.inference.model import chunks
from medcls.inference.probe import CONTEXTS
from medcls.models.ngrams import NgramScorer, count_words
from medcls.prompts.packing import offsets
from medcls.training.plan import History, Plan, TrainingSet

MOST_BYTES = 4_600_000  # of the saved n-grams
STRENGTH = 32.0  # the inverse of the penalty on the weights


def fit(plan: Plan, examples: TrainingSet, folder: Path | None) -> tuple[Model, History]:
    from medcls.training.features import FittingFeatures, Spool, commonest_ngrams
    from medcls.training.logistic import Logistic

    target, (documents, soft) = plan.target, examples
    truth = target.truth(documents)
    if soft is None:
        wanted, counted = target.indicator(truth).astype(np.float32), target.known(truth)
    else:  # the teacher alone: labels that come from headings would teach back the habit that it has lost
        wanted, counted = soft, soft.any(1)  # the other segments are context

    blocks = list(chunks(documents))
    counts = Spool(map(count_words, blocks))
    shape = (CONTEXTS if target.abstracts else 1, len(target.labels))
    room = MOST_BYTES // (8 + 2 * shape[0] * shape[1])  # each has a hash, an idf and its weights
    holders = reduce(np.add, (block.holders for block in counts))
    hashes, idf = commonest_ngrams(holders, len(truth), room)
    scorer = NgramScorer(hashes.astype(np.int32), idf, np.empty((0, *shape)), np.empty(shape[1]))
    features = Spool(map(FittingFeatures, map(scorer.features, counts, blocks)))

    start = np.zeros((next(iter(features)).bounds[-1], *shape), np.float32)
    rows = np.split(np.arange(len(truth)), offsets(list(map(segment_count, blocks)))[1:-1])
    emphasis = counted * np.array([document.weight for document in documents])[segment_owners(documents)]
    strength = np.full((len(start), 1, 1), STRENGTH, np.float32)
    weights, bias = Logistic(features, rows, target, wanted, strength, start).fit(emphasis)
    scorer.weights, scorer.bias = weights.astype(np.float16).astype(np.float32), bias.astype(np.float32)
    return Model(Manifest.of("ngrams", target), scorer), History()


def load(folder: Path, manifest: Manifest, device: str, precision: str) -> Scorer:
    return NgramScorer.load(folder)


FAMILY = Family("head=ngrams", lambda plan: {}, fit, load, can_be_student=True)
