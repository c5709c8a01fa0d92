"""Any number of labels for a text, each decided on its own. Truth is [texts, labels] of 0 and 1."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np

from medcls import metrics
from medcls.data import Document, Prediction
from medcls.data.document import UNREADABLE
from medcls.targets.target import TEACHERS_SHARE, Answers, Calibration, Choice, Scores, Target

OFFSET_PRIOR = 2.0  # holds each label's offset near the common one, until it has examples enough


class SeveralLabels(Target):
    unit = "texts with several labels"
    exclusive = False
    headlines = ("micro_f1", "macro_f1", "weighted_f1", "accuracy", "ece")

    def truth(self, documents: Sequence[Document]) -> np.ndarray:
        texts = [document for document in documents if document.segments]
        index = {label: at for at, label in enumerate(self.labels)}
        truth = np.zeros((len(texts), len(self.labels)), np.int8)
        for row, document in zip(truth, texts, strict=True):
            row[[index[label] for label in document.labels if label]] = 1
            if not document.is_labelled:
                row[:] = -1
        return truth

    def indicator(self, truth: np.ndarray) -> np.ndarray:
        return truth > 0

    def loss_inputs(self, truth: np.ndarray, soft: np.ndarray | None) -> list[np.ndarray]:
        if soft is None:
            return [truth.astype(np.float32)]
        return [np.where(truth < 0, soft, truth + TEACHERS_SHARE * (soft - truth)).astype(np.float32)]

    def loss(self, scores: Any, *inputs: Any) -> Any:
        size = scores.abs()  # binary cross-entropy, in a form that cannot overflow
        return ((scores + size) / 2 + (-size).exp().log1p() - inputs[0] * scores).sum(1)

    def calibrate(self, scores: np.ndarray, truth: np.ndarray) -> Calibration:
        """Platt's scaling, with an offset for each label; then the threshold that is best for micro-F1."""
        from scipy.optimize import minimize

        scores, doubt = scores.astype(np.float64), 1 / (truth.size + 2)
        wanted = truth * (1 - 2 * doubt) + doubt

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logits, apart = values[0] * scores + values[1:], values[1:] - values[1:].mean()
            errors = _sigmoid(logits) - wanted
            total = (np.logaddexp(0, logits) - wanted * logits).sum() + OFFSET_PRIOR * apart @ apart
            return total, np.append((errors * scores).sum(), errors.sum(0) + 2 * OFFSET_PRIOR * apart)

        start, bounds = np.append(1.0, np.zeros(truth.shape[1])), [(1 / 8, 4)] + [(-20, 20)] * truth.shape[1]
        scale, *offsets = minimize(loss, start, jac=True, bounds=bounds).x.tolist()
        hits = truth.ravel()[np.argsort(-(scale * scores + offsets), axis=None)].cumsum()
        best_f1 = (2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])).max()
        # For calibrated probabilities the best threshold is half the best F1 (Lipton et al. 2014). That
        # varies far less between samples than the threshold at which this sample happens to peak.
        return Calibration(1 / scale, offsets, float(best_f1 / 2) or 0.5)

    def logits(self, scores: np.ndarray, calibration: Calibration) -> np.ndarray:
        return scores / calibration.temperature + np.array(calibration.offsets or 0, scores.dtype)

    def log_odds(self, scores: np.ndarray, calibration: Calibration) -> np.ndarray:
        return self.logits(scores.astype(np.float64), calibration)

    def answer(self, scores: Scores, calibration: Calibration) -> Answers:
        probabilities = _sigmoid(self.log_odds(scores.values, calibration))
        return Answers(probabilities, probabilities >= calibration.threshold, scores.notes)

    def predictions(self, documents: Sequence[Document], answers: Answers) -> Iterator[Prediction]:
        rows = zip(*(part.tolist() for part in answers), strict=True)
        for document in documents:
            probabilities, chosen, note = next(rows) if document.segments else ([], [], "")
            scores = {} if note == UNREADABLE else dict(zip(self.labels, probabilities, strict=False))
            labels = sorted(compress(scores, chosen), key=scores.__getitem__, reverse=True)
            own = tuple(scores[label] for label in labels)
            yield Prediction(document, tuple(labels), own, (note,) if note else (), scores)

    def choices(self, truth: np.ndarray, answers: Answers) -> list[Choice]:
        return [
            Choice([f"not {label}", label], column, np.stack([1 - yes, yes], 1))
            for label, column, yes in zip(self.labels, truth.T, answers.probabilities.T, strict=True)
        ]

    def confidence(self, answers: Answers) -> np.ndarray:
        return np.where(answers.chosen, answers.probabilities, 1 - answers.probabilities).prod(1)

    def measure(self, truth: np.ndarray, answers: Answers) -> dict[str, float]:
        """Accuracy is the share of texts with every label right. ECE is over all the yes-or-no answers."""
        exact, each = _as_one_label(truth, answers)
        return metrics.f1_scores(truth > 0, answers.chosen) | {
            "accuracy": metrics.measure(*exact)["accuracy"],
            "ece": metrics.measure(*each)["ece"],
        }

    def intervals(self, truth: np.ndarray, answers: Answers, groups: np.ndarray) -> dict[str, list[float]]:
        exact, each = _as_one_label(truth, answers)
        return metrics.f1_intervals(truth > 0, answers.chosen, groups) | {
            "accuracy": metrics.intervals(*exact, groups)["accuracy"],
            "ece": metrics.intervals(*each, groups.repeat(truth.shape[1]))["ece"],
        }


def _as_one_label(truth: np.ndarray, answers: Answers) -> list[tuple[np.ndarray, np.ndarray]]:
    """As (truth, probabilities) of one label: whole texts right or wrong, and each yes or no."""
    wrong, yes = (answers.chosen != truth).any(1), answers.probabilities.ravel()
    return [
        (np.zeros(len(wrong), int), np.eye(2)[wrong.astype(int)]),
        (truth.ravel(), np.stack([1 - yes, yes], 1)),
    ]


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # a row that no fold scored is NaN, and stays so
        return np.exp(-np.logaddexp(0, -logits))
