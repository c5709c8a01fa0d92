"""Ranks labelled rows by how firmly a model that never saw them disputes their labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from medcls.data import Document
from medcls.data.checks import RARE
from medcls.data.groups import with_groups
from medcls.targets import Answers, Scores, Target, target_of
from medcls.targets.target import Choice

MOST_LIKENESS = 0.5


@dataclass(frozen=True)
class Suspect:
    document: Document
    segment: int
    given: str
    suggested: str
    score: float  # 1 less the given label's probability, as a share of what is typical of that label

    @property
    def text(self) -> str:
        return self.document.segments[self.segment]

    @property
    def place(self) -> str:
        record = self.document.origin.rpartition(", ")[2] or f"id {self.document.id}"
        return f"{record}, sentence {self.segment + 1}" if self.document.is_abstract else record


def find_suspects(documents: Sequence[Document], seed: int = 0) -> list[Suspect]:
    """Those that out-of-fold TF-IDF disputes."""
    if not judged_labels(documents):
        return []
    from medcls.families.tfidf import out_of_fold_scores  # scikit-learn is slow to import

    target = target_of(documents)
    truth, scores = target.truth(documents), out_of_fold_scores(with_groups(documents), target, seed)
    rows = _judged_rows(target, documents, truth)
    return suspects_of(
        target, documents, target.answer(Scores.of(scores), target.calibrate(scores[rows], truth[rows]))
    )


def suspects_of(target: Target, documents: Sequence[Document], answers: Answers) -> list[Suspect]:
    """Every segment for which `answers` firmly prefer another label, the likeliest mistake first."""
    rows = _judged_rows(target, documents, truth := target.truth(documents))
    segments = [(document, segment) for document in documents for segment in range(len(document.segments))]
    suspects = [
        Suspect(
            *segments[int(rows[at])],
            choice.names[choice.truth[at]],
            choice.names[choice.probabilities[at].argmax()],
            score,
        )
        for choice in target.choices(truth[rows], answers.take(rows))
        for at, score in _disputed(choice)
    ]
    return sorted(suspects, key=lambda suspect: -suspect.score)


def judged_labels(documents: Sequence[Document]) -> set[str]:
    """The labels that can be disputed. A rarer one is hardly learnt, so its rows would all look wrong."""
    counts = Counter(label for _, labels in {(d.segments, d.labels) for d in documents} for label in labels)
    common = {label for label, count in counts.items() if label is not None and count >= RARE}
    return common if len(common) > 1 else set()


def _judged_rows(target: Target, documents: Sequence[Document], truth: np.ndarray) -> np.ndarray:
    judged = judged_labels(documents)
    rare = np.array([label not in judged for label in target.labels])
    return np.flatnonzero(target.known(truth) & ~target.indicator(truth)[:, rare].any(1) & bool(judged))


def _disputed(choice: Choice) -> Iterator[tuple[int, float]]:
    """Rows that look far less like their class than its other rows do, and like another.

    Each class is its own measure, since a small or hard one gets low probabilities on all its rows.
    """
    _, truth, probabilities = choice
    given, rival = probabilities[np.arange(len(truth)), truth], probabilities.argmax(1)
    typical = np.array(
        [np.median(own) if len(own := given[truth == label]) else 0 for label in range(len(choice.names))]
    )
    likeness = given / typical[truth]
    # In a class that TF-IDF mostly misses, a row must also be a typical member of the other.
    convincing = (typical[truth] >= 0.5) | (probabilities.max(1) >= typical[rival])
    for at in np.flatnonzero((rival != truth) & (likeness < MOST_LIKENESS) & convincing):
        yield at, float(1 - likeness[at])
