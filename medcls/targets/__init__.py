"""What is predicted. A target owns its labels' encoding, loss, calibration, decisions and metrics."""

from collections.abc import Sequence

from medcls.data import Document, label_names
from medcls.targets.one_label import OneLabel, SentenceLabels
from medcls.targets.several_labels import SeveralLabels
from medcls.targets.target import Answers, Calibration, Scores, Target

__all__ = ["Answers", "Calibration", "Scores", "Target", "make_target", "target_of"]


def make_target(labels: list[str], *, abstracts: bool = False, several_labels: bool = False) -> Target:
    if several_labels:
        return SeveralLabels(labels)
    return SentenceLabels(labels) if abstracts else OneLabel(labels)


def target_of(documents: Sequence[Document]) -> Target:
    """What these labelled documents teach."""
    several = any(document.several_labels for document in documents)
    return make_target(label_names(documents), abstracts=documents[0].is_abstract, several_labels=several)
