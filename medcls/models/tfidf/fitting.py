"""Fitting the SVM, and scoring each training document with one that never saw it."""

import logging
import random
import time
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from medcls.data import Document, take_fraction
from medcls.data.folds import split_folds
from medcls.errors import MedclsError
from medcls.inference import Manifest, Model
from medcls.inference.decoding import fit_temperature
from medcls.inference.model import label_indices
from medcls.models.tfidf.features import Features
from medcls.models.tfidf.scorer import TfidfScorer

logger = logging.getLogger(__name__)

MAX_SEGMENTS, MAX_CHARACTERS = 50_000, 8_000_000  # a larger set is sampled
MAX_TERMS, MAX_WEIGHTS = 200_000, 10_000_000  # many labels leave room for fewer terms
FOLDS = 5
CALIBRATION_ROWS = 1000  # enough for one number, so a large set needs only its first fold
SCALE = 4  # turns margins into scores whose temperature is near 1
NO, NEVER = -1.0, -100.0  # margins of a label with no example: in one fold, and in the whole set


def fit_tfidf(documents: Sequence[Document], labels: list[str], seed: int) -> Model:
    """A calibrated model over `labels`. Segments without a label are context only."""
    started = time.perf_counter()
    sample = _sample(documents, seed)
    if len(sample) < len(documents):
        logger.info(
            "TF-IDF learns from a sample: %s of %s records.", f"{len(sample):,}", f"{len(documents):,}"
        )
    truth = label_indices(sample, labels)
    if not (truth >= 0).any():
        raise MedclsError("TF-IDF has no labelled text to learn from.")
    scores = np.full((len(truth), len(labels)), np.nan)
    for rows, fold_scores in _score_folds(sample, labels, seed):
        scores[rows] = fold_scores
        if (scored := (truth >= 0) & ~np.isnan(scores[:, 0])).sum() >= CALIBRATION_ROWS:
            break
    present, targets = np.unique(truth[scored], return_inverse=True)
    temperature = fit_temperature(scores[scored][:, present], targets)
    scorer = _fit(sample, labels, seed, NEVER)
    manifest = Manifest(
        kind="tfidf",
        labels=labels,
        abstracts=scorer.features.abstracts,
        network={},
        temperature=temperature,
        recipe={"backbone": None, "head": "tfidf", "seed": seed},
        train_seconds=time.perf_counter() - started,
    )
    return Model(manifest, scorer)


def out_of_fold_scores(documents: Sequence[Document], labels: list[str], seed: int) -> np.ndarray:
    """[segments, labels], before any temperature, each from a model that saw no copy of the document."""
    scores = np.zeros((sum(len(document.segments) for document in documents), len(labels)), np.float32)
    for rows, fold_scores in _score_folds(documents, labels, seed):
        scores[rows] = fold_scores
    return scores


def _score_folds(
    documents: Sequence[Document], labels: list[str], seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each fold: its segments' places among all the segments, and their scores."""
    for rest, held, rows in split_folds(documents, FOLDS, seed):
        if any(label is not None for document in rest for label in document.labels):
            yield rows, _fit(_sample(rest, seed), labels, seed, NO).scores(held)
        else:
            yield rows, np.zeros((len(rows), len(labels)))


def _sample(documents: Sequence[Document], seed: int) -> Sequence[Document]:
    lengths = [len(segment) for document in documents for segment in document.segments]
    excess = max(len(lengths) / MAX_SEGMENTS, sum(lengths) / MAX_CHARACTERS)
    if excess <= 1:
        return documents
    return take_fraction(random.Random(seed).sample(documents, len(documents)), 1 / excess, seed)


def _fit(documents: Sequence[Document], labels: list[str], seed: int, absent: float) -> TfidfScorer:
    abstracts = any(document.is_abstract for document in documents)
    features, vectors = Features.fit(documents, abstracts, min(MAX_TERMS, MAX_WEIGHTS // len(labels)))
    truth = label_indices(documents, labels)
    known = truth >= 0
    present, counts = np.unique(truth[known], return_counts=True)
    weight = np.zeros((vectors.shape[1], len(labels)), np.float32)
    bias = np.full(len(labels), absent, np.float32)
    if len(present) == 1:
        bias[present] = 1
    else:
        # Halfway to balanced classes: rare labels gain, and accuracy loses little.
        emphasis = dict(zip(present, np.sqrt(counts.mean() / counts), strict=True))
        svm = LinearSVC(class_weight=emphasis, dual=True, tol=0.1, max_iter=100, random_state=seed % 2**32)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the passes are capped on purpose
            warnings.filterwarnings("ignore", "The number of unique classes")  # a guess that y is continuous
            svm.fit(vectors[known], truth[known])
        sides = np.array([-1, 1]) if len(present) == 2 else 1  # two labels share one margin
        weight[:, present], bias[present] = sides * svm.coef_.T, sides * svm.intercept_
    return TfidfScorer(features, SCALE * weight, SCALE * bias)
