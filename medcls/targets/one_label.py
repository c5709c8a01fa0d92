"""One label for a text, or one for each sentence of an abstract. Truth is [segments] of label indices."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from medcls import metrics
from medcls.data import Document, Prediction
from medcls.data.document import UNREADABLE
from medcls.targets.target import TEACHERS_SHARE, Answers, Calibration, Choice, Scores, Target

RULED_OUT = 30  # a score further than this below the best has no more say in the temperature


class OneLabel(Target):
    unit = "single texts"
    headlines = ("accuracy", "macro_f1", "weighted_f1", "ece")

    def truth(self, documents: Sequence[Document]) -> np.ndarray:
        index: dict[str | None, int] = {label: at for at, label in enumerate(self.labels)} | {None: -1}
        labels = (label for d in documents for label in d.labels or (None,) * len(d.segments))
        return np.fromiter(map(index.__getitem__, labels), np.int64)

    def indicator(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, None] == np.arange(len(self.labels))

    def loss_inputs(self, truth: np.ndarray, soft: np.ndarray | None) -> list[np.ndarray]:
        """First a mask: 0 at each right answer (any, for context), and -1e4 elsewhere."""
        column = truth[:, None]
        mask = np.where(self.indicator(truth) | (column < 0), 0, -1e4).astype(np.float32)
        if soft is None:
            return [mask]
        return [mask, np.where(column < 0, 1, TEACHERS_SHARE).astype(np.float32) * soft]

    def loss(self, scores: Any, *inputs: Any) -> Any:
        wanted = (scores + inputs[0]).logsumexp(1)
        for soft in inputs[1:]:
            wanted = (1 - soft.sum(1)) * wanted + (soft * scores).sum(1)
        return scores.logsumexp(1) - wanted  # cross-entropy

    def calibrate(self, scores: np.ndarray, truth: np.ndarray) -> Calibration:
        """The temperature of least log loss. Targets are smoothed as Platt's are, or a small set with no
        error in it would drive every probability to 1."""
        doubt = 1 / (len(truth) + 2)
        scores = np.maximum(scores, scores.max(1, keepdims=True) - RULED_OUT)

        def loss(temperature: float) -> float:
            logs = log_softmax(scores / temperature)
            return -(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean()

        return Calibration(float(min(np.geomspace(0.25, 8, 81), key=loss)))

    def logits(self, scores: np.ndarray, calibration: Calibration) -> np.ndarray:
        return log_softmax(scores / calibration.temperature)

    def log_odds(self, scores: np.ndarray, calibration: Calibration) -> np.ndarray:
        logs = self.logits(scores.astype(np.float64), calibration)
        is_best = self.indicator(logs.argmax(1))
        others = np.logaddexp.reduce(np.where(is_best, -np.inf, logs), 1, keepdims=True)
        return logs - np.where(is_best, others, np.log1p(-np.exp(np.where(is_best, -np.inf, logs))))

    def answer(self, scores: Scores, calibration: Calibration) -> Answers:
        probabilities = np.exp(log_softmax((scores.values / calibration.temperature).astype(np.float64)))
        return Answers(probabilities, probabilities.argmax(1), scores.notes)

    def predictions(self, documents: Sequence[Document], answers: Answers) -> Iterator[Prediction]:
        labels: list[str | None] = [self.labels[index] for index in answers.chosen]
        scores, notes, stop = answers.probabilities.max(1).tolist(), answers.notes.tolist(), 0
        for row in np.flatnonzero(answers.notes == UNREADABLE):
            labels[row] = scores[row] = None
        for document in documents:
            own = slice(stop, stop := stop + len(document.segments))
            noted = tuple(notes[own]) if any(notes[own]) else ()
            yield Prediction(document, tuple(labels[own]), tuple(scores[own]), noted)

    def choices(self, truth: np.ndarray, answers: Answers) -> list[Choice]:
        return [Choice(self.labels, truth, answers.probabilities)]

    def confidence(self, answers: Answers) -> np.ndarray:
        return answers.probabilities.max(1)

    def measure(self, truth: np.ndarray, answers: Answers) -> dict[str, float]:
        return metrics.measure(truth, answers.probabilities)

    def intervals(self, truth: np.ndarray, answers: Answers, groups: np.ndarray) -> dict[str, list[float]]:
        return metrics.intervals(truth, answers.probabilities, groups)


class SentenceLabels(OneLabel):
    unit = "abstracts"
    abstracts = True


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
