"""Ranks a training file's rows by how firmly a model that never saw them disputes their labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medcls.data import Document, ReadOptions, unify_labels
from medcls.data.checks import RARE
from medcls.data.folds import segment_count
from medcls.data.formats import open_source
from medcls.data.groups import with_groups
from medcls.data.spreadsheets import write_table
from medcls.errors import MedclsError
from medcls.files import atomic
from medcls.targets import Scores, target_of
from medcls.targets.target import Choice

SUFFIXES = (".csv", ".tsv", ".xlsx")
SHOWN, TEXT_SHOWN = 10, 80
QUICK_WORK = 10_000_000  # characters × labels that take about ten seconds
MOST_LIKENESS = 0.5
LEAST_LABELS = 8  # with fewer, counting n-grams takes the time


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


def review(file: Path, options: ReadOptions, out: Path | None) -> str:
    """What `medcls check` says of a file's labels. With `out`, the whole ranking is written there."""
    documents = []
    if file.is_file():  # a pipe cannot be read a second time
        with open_source(file, options, abstracts=False, labels="optional") as source:
            documents = unify_labels(
                [document for document in source.documents if document.is_labelled and document.segments]
            )
    if not _judged_labels(documents):
        if out:
            raise MedclsError(
                f"{file} cannot be ranked: that takes a file on disk with {RARE} examples each of two "
                "labels. If its labels were not found, name them with --label-column."
            )
        return ""
    if not (out or _is_quick(documents)):
        return "possibly mislabelled: not searched, as the file is large; add --suspects OUT.csv"
    suspects = find_suspects(documents)
    if out:
        _write(suspects, out)
    return _summary(suspects, segment_count(documents))


def find_suspects(documents: Sequence[Document], seed: int = 0) -> list[Suspect]:
    """Every segment for which out-of-fold TF-IDF prefers another label, the likeliest mistake first."""
    if not (judged := _judged_labels(documents)):
        return []
    from medcls.families.tfidf import out_of_fold_scores  # scikit-learn is slow to import

    target = target_of(documents)
    truth, scores = target.truth(documents), out_of_fold_scores(with_groups(documents), target, seed)
    rare = np.array([label not in judged for label in target.labels])
    rows = np.flatnonzero(target.known(truth) & ~target.indicator(truth)[:, rare].any(1))
    truth, scores = truth[rows], scores[rows]
    answers = target.answer(Scores.of(scores), target.calibrate(scores, truth))
    segments = [(document, segment) for document in documents for segment in range(len(document.segments))]
    suspects = [
        Suspect(
            *segments[int(rows[at])],
            choice.names[choice.truth[at]],
            choice.names[choice.probabilities[at].argmax()],
            score,
        )
        for choice in target.choices(truth, answers)
        for at, score in _disputed(choice)
    ]
    return sorted(suspects, key=lambda suspect: -suspect.score)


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


def check_target(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise MedclsError(f"Cannot write {path}. Name a file that ends in one of {', '.join(SUFFIXES)}.")
    if path.exists():
        raise MedclsError(f"{path} exists. Write to another file.")


def _judged_labels(documents: Sequence[Document]) -> set[str]:
    """The labels that can be disputed. A rarer one is hardly learnt, so its rows would all look wrong."""
    counts = Counter(label for _, labels in {(d.segments, d.labels) for d in documents} for label in labels)
    common = {label for label, count in counts.items() if label is not None and count >= RARE}
    return common if len(common) > 1 else set()


def _is_quick(documents: Sequence[Document]) -> bool:
    characters = sum(len(text) for document in documents for text in document.segments)
    labels = {label for document in documents for label in document.labels}
    return characters * max(len(labels), LEAST_LABELS) <= QUICK_WORK


def _summary(suspects: Sequence[Suspect], count: int) -> str:
    lines = [f"possibly mislabelled: TF-IDF disputes {len(suspects):,} of {count:,} labels"]
    for suspect in suspects[:SHOWN]:
        text = suspect.text[:TEXT_SHOWN] + "..." * (len(suspect.text) > TEXT_SHOWN)
        change = f"given {suspect.given}, suggested {suspect.suggested}"
        lines.append(f"  {suspect.score:.3f}  {suspect.place}: {change}: {text!r}")
    return "\n".join(lines)


def _write(suspects: Sequence[Suspect], path: Path) -> None:
    """As in the tables of `medcls predict`, `label` is the file's and `predicted_label` the model's."""
    check_target(path)
    records = (
        (
            {"label": suspect.suggested, "score": round(suspect.score, 6)},
            {"place": suspect.place, "id": suspect.document.id, "text": suspect.text, "label": suspect.given},
        )
        for suspect in suspects
    )
    with atomic(path) as scratch:
        write_table(records, scratch)
