"""The seam between a model's scores and the labels that they stand for. Every array has a row a segment."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np

from medcls import metrics
from medcls.data import Document, Prediction
from medcls.data.document import CUT, UNREADABLE
from medcls.data.labels import known_label
from medcls.errors import MedclsError
from medcls.ranking_metrics import positive_label

TEACHERS_SHARE = 0.5  # of the loss on a text that has a label of its own


class Scores(NamedTuple):
    values: np.ndarray  # [segments, labels]
    notes: np.ndarray  # [segments]: CUT, UNREADABLE or ""

    @classmethod
    def of(cls, values: np.ndarray, *, cut: np.ndarray | None = None) -> "Scores":
        notes = np.full(len(values), "", "U10")
        if cut is not None:
            notes[cut] = CUT
        return cls(values, notes)


class Calibration(NamedTuple):
    temperature: float = 1.0
    offsets: list[float] | None = None  # with several labels: added to each one's log odds
    threshold: float = 0.5  # with several labels: the probability at which one is given


class Choice(NamedTuple):
    """A question with one right answer, asked of every segment."""

    names: list[str]
    truth: np.ndarray  # [segments], indices into `names`
    probabilities: np.ndarray  # [segments, names]


class Answers(NamedTuple):
    probabilities: np.ndarray  # [segments, labels]
    chosen: np.ndarray  # in the form of `Target.truth`
    notes: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Answers":
        return Answers(*(part[rows] for part in self))


@dataclass(frozen=True)
class Target(ABC):
    labels: list[str]
    unit: ClassVar[str]  # what it labels, for messages
    abstracts: ClassVar[bool] = False  # whether texts are split into sentences
    exclusive: ClassVar[bool] = True  # whether each label rules out the others
    headlines: ClassVar[tuple[str, ...]]  # the keys of `measure`

    @abstractmethod
    def truth(self, documents: Sequence[Document]) -> np.ndarray:
        """The documents' labels as numbers, with -1 for a segment that has none."""

    def known(self, truth: np.ndarray) -> np.ndarray:
        """[segments]: whether each one is labelled."""
        return (truth >= 0).all(axis=tuple(range(1, truth.ndim)))

    @abstractmethod
    def indicator(self, truth: np.ndarray) -> np.ndarray:
        """[segments, labels]: whether each has each."""

    @abstractmethod
    def loss_inputs(self, truth: np.ndarray, soft: np.ndarray | None) -> list[np.ndarray]:
        """What `loss` needs on the device. `soft` holds teachers' probabilities, if there are teachers."""

    @abstractmethod
    def loss(self, scores: Any, *inputs: Any) -> Any:
        """[segments]. It uses only the methods of tensors, so that this package needs no Paddle."""

    @abstractmethod
    def calibrate(self, scores: np.ndarray, truth: np.ndarray) -> Calibration:
        """Fit on labelled rows that the model was not trained on."""

    @abstractmethod
    def logits(self, scores: np.ndarray, calibration: Calibration) -> np.ndarray:
        """Calibrated scores, on a scale on which those of different models can be averaged."""

    @abstractmethod
    def log_odds(self, scores: np.ndarray, calibration: Calibration) -> np.ndarray:
        """log(p / (1 - p)) for each probability p of `answer`, also where p rounds to 1."""

    @abstractmethod
    def answer(self, scores: Scores, calibration: Calibration) -> Answers: ...

    @abstractmethod
    def predictions(self, documents: Sequence[Document], answers: Answers) -> Iterator[Prediction]: ...

    def with_probabilities(
        self, documents: Sequence[Document], answers: Answers, labels: Sequence[str]
    ) -> Iterator[Prediction]:
        """The `predictions`, each with the probabilities of these labels."""
        columns = answers.probabilities[:, [self.labels.index(label) for label in labels]]
        rows = (
            {} if note == UNREADABLE else dict(zip(labels, row, strict=True))
            for row, note in zip(columns.tolist(), answers.notes.tolist(), strict=True)
        )
        for prediction in self.predictions(documents, answers):
            yield replace(prediction, probabilities=list(islice(rows, len(prediction.document.segments))))

    @abstractmethod
    def choices(self, truth: np.ndarray, answers: Answers) -> list[Choice]: ...

    def log_losses(self, truth: np.ndarray, answers: Answers) -> np.ndarray:
        """[segments]"""
        rows = np.arange(len(truth))
        right = [choice.probabilities[rows, choice.truth] for choice in self.choices(truth, answers)]
        return -np.log(np.add(right, 1e-9)).sum(0)

    @abstractmethod
    def confidence(self, answers: Answers) -> np.ndarray:
        """[segments]: the probability that the answer is wholly right."""

    @abstractmethod
    def measure(self, truth: np.ndarray, answers: Answers) -> dict[str, float]:
        """The headline scores. This and the next two take labelled rows only."""

    @abstractmethod
    def intervals(
        self, truth: np.ndarray, answers: Answers, groups: np.ndarray
    ) -> dict[str, list[float]]: ...

    def label_to_rank(self, truth: np.ndarray, asked: str | None = None) -> str | None:
        """The label whose ranking is scored: the one `asked` for, or the one of two that a person looks for.

        None if there is no such label, or if `truth` has no row with it or none without.
        """
        counts = self.indicator(truth).sum(0)
        if asked is not None:
            label = known_label(asked, self.labels)
        elif self.exclusive and len(self.labels) == 2:
            label = positive_label(self.labels, counts.tolist())
        else:
            return None
        if 0 < counts[self.labels.index(label)] < len(truth):
            return label
        if asked is not None:
            raise MedclsError(
                f"To score a ranking by {label!r}, give rows with that label and rows without it."
            )
        return None

    def per_class(self, truth: np.ndarray, answers: Answers) -> dict[str, dict]:
        return metrics.per_class(self.indicator(truth), self.indicator(answers.chosen), self.labels)
