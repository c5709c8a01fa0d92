"""TF-IDF with a linear SVM: the baseline."""

import logging
import random
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from medcls.data import Document, take_fraction
from medcls.data.folds import segment_count, segment_owners, split_folds
from medcls.errors import MedclsError
from medcls.families import Family
from medcls.inference import Manifest, Model, Scorer
from medcls.models.tfidf.features import Count, Features, count_view, counting_once
from medcls.models.tfidf.scorer import TfidfScorer
from medcls.targets import Target
from medcls.training.plan import History, Plan, TrainingSet

logger = logging.getLogger(__name__)

MAX_SEGMENTS, MAX_CHARACTERS = 50_000, 8_000_000  # a larger set is sampled
MAX_TERMS, MAX_WEIGHTS = 200_000, 10_000_000  # many labels leave room for fewer terms
FOLDS = 5
CALIBRATION_ROWS = 1000  # enough for one number, so a large set needs only its first fold
SCALE = 4  # turns margins into scores whose temperature is near 1
NO, NEVER = -1.0, -100.0  # margins of a label with no example: in one fold, and in the whole set


def fit(plan: Plan, examples: TrainingSet, folder: Path | None) -> tuple[Model, History]:
    return fit_tfidf(examples.documents, plan.target, plan.recipe.seed), History()


def load(folder: Path, manifest: Manifest, device: str, precision: str) -> Scorer:
    return TfidfScorer.load(folder, manifest)


FAMILY = Family("TF-IDF", lambda plan: {}, fit, load, calibrates_itself=True)


def fit_tfidf(documents: Sequence[Document], target: Target, seed: int) -> Model:
    """A calibrated model. Segments without a label are context only."""
    sample = _sample(documents, seed)
    if len(sample) < len(documents):
        logger.info(
            "TF-IDF learns from a sample: %s of %s records.", f"{len(sample):,}", f"{len(documents):,}"
        )
    truth = target.truth(sample)
    if not (known := target.known(truth)).any():
        raise MedclsError("TF-IDF has no labelled text to learn from.")
    scores = np.full((len(truth), len(target.labels)), np.nan)
    count = counting_once(sample)
    for rows, fold_scores in _score_folds(sample, target, seed, count):
        scores[rows] = fold_scores
        if (scored := known & ~np.isnan(scores[:, 0])).sum() >= CALIBRATION_ROWS:
            break
    scores[:, ~target.indicator(truth).any(0)] = NEVER
    scorer = _fit(sample, target, seed, NEVER, count)
    scorer.features = replace(scorer.features, count=count_view)  # it will be given new texts
    network = {"views": [view.name for view in scorer.features.views]}
    calibration = target.calibrate(scores[scored], truth[scored])
    return Model(Manifest.of("tfidf", target, network=network, **calibration._asdict()), scorer)


def out_of_fold_scores(documents: Sequence[Document], target: Target, seed: int) -> np.ndarray:
    """[segments, labels], before any temperature, each from a model that saw no copy of the document."""
    scores = np.zeros((segment_count(documents), len(target.labels)), np.float32)
    count = counting_once(documents) if _excess(documents) <= 1 else count_view  # for memory
    for rows, fold_scores in _score_folds(documents, target, seed, count):
        scores[rows] = fold_scores
    return scores


def _score_folds(
    documents: Sequence[Document], target: Target, seed: int, count: Count
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each fold: its segments' places among all the segments, and their scores."""
    for rest, held, rows in split_folds(documents, FOLDS, seed):
        if any(document.is_labelled for document in rest):
            yield rows, _fit(_sample(rest, seed), target, seed, NO, count).scores(held).values
        else:
            yield rows, np.zeros((len(rows), len(target.labels)))


def _excess(documents: Sequence[Document]) -> float:
    """Their size, as a multiple of the most that one fit learns from."""
    lengths = [len(segment) for document in documents for segment in document.segments]
    return max(len(lengths) / MAX_SEGMENTS, sum(lengths) / MAX_CHARACTERS)


def _sample(documents: Sequence[Document], seed: int) -> Sequence[Document]:
    if (excess := _excess(documents)) <= 1:
        return documents
    return take_fraction(random.Random(seed).sample(documents, len(documents)), 1 / excess, seed)


def _fit(
    documents: Sequence[Document], target: Target, seed: int, absent: float, count: Count
) -> TfidfScorer:
    limit = min(MAX_TERMS, MAX_WEIGHTS // len(target.labels))
    features, vectors = Features.fit(documents, target.abstracts, limit, count)
    known = target.known(truth := target.truth(documents))
    vectors, has = vectors[known].astype(np.float64), target.indicator(truth[known])
    weights = np.array([document.weight for document in documents])[segment_owners(documents)[known]]
    counts = has.sum(0)
    weight = np.zeros((vectors.shape[1], len(counts)), np.float32)
    bias = np.where(counts, 1, absent).astype(np.float32)
    for label in np.flatnonzero((counts > 0) & (counts < len(has))):  # each against all the rest
        # Halfway to balanced classes: rare labels gain, and accuracy loses little.
        emphasis = {True: np.sqrt(counts[counts > 0].mean() / counts[label])}
        if target.exclusive and np.count_nonzero(counts) == 2:
            emphasis[False] = np.sqrt(len(has) / 2 / (len(has) - counts[label]))
        svm = LinearSVC(class_weight=emphasis, dual=True, tol=0.1, max_iter=100, random_state=seed % 2**32)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the passes are capped on purpose
            svm.fit(vectors, has[:, label], sample_weight=weights)
        weight[:, label], bias[label] = svm.coef_[0], svm.intercept_[0]
    return TfidfScorer(features, SCALE * weight, SCALE * bias)
