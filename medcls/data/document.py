"""The record that every part of medcls passes along."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# What a prediction can say of a segment besides its label.
CUT = "cut"  # only part of it, or of its context, was read
UNREADABLE = "unreadable"  # the model knows too little of its script to give a label


class Reference(NamedTuple):
    """A bibliographic record as its file has it."""

    values: Mapping[str, Sequence[str]]  # by the format's own tags
    # A field of `references.TAGS` -> the tags that hold it, the preferred first. None if they are RIS's own.
    tags: Mapping[str, str] | None


@dataclass(frozen=True, slots=True)
class Document:
    """A text, which has one segment, or an abstract, which has one a sentence."""

    id: str
    segments: tuple[str, ...]  # empty when the record has no text
    labels: tuple[str | None, ...] = ()  # one a segment (None: context only); empty when unlabelled
    is_abstract: bool = False
    title: str = ""
    headings: tuple[str, ...] = ()  # the authors' own heading over each segment; empty when they gave none
    pmid: str = ""
    doi: str = ""
    columns: Mapping[str, Any] = field(default_factory=dict)  # the input row, which table output repeats
    origin: str = ""  # "train.csv, row 7", for messages
    # With several text columns: each one's text by its name, in order. `join_fields` gives the segment.
    fields: Mapping[str, str] = field(default_factory=dict)
    several_labels: bool = False  # then `labels` is all of the text's labels, sorted, and may be empty
    group: str = ""  # documents that share one stay on one side of every split
    given_group: str | None = None  # the file's own, once `with_groups` has linked near-copies too
    weight: float = 1.0  # in the loss
    reference: Reference | None = None  # only when read with `whole_references`, for RIS output

    @property
    def patient(self) -> str:
        """The group that the user gave."""
        return self.group if self.given_group is None else self.given_group

    @property
    def is_labelled(self) -> bool:
        return self.several_labels or any(self.labels)


def join_fields(fields: Mapping[str, str]) -> tuple[str, ...]:
    """The `segments` of a document with these text columns."""
    return (text,) if (text := "\n".join(filter(None, fields.values()))) else ()


Span = tuple[int, int]  # the start and the stop of some characters of a segment


class Reason(NamedTuple):
    """A word that moved an answer."""

    word: str
    label: str
    weight: float  # how far the label's log odds fall without the word; negative if it speaks against
    spans: Sequence[Span]  # wherever it stands


Explanation = Sequence[Reason] | None  # of one segment; None if its record is too long to explain


@dataclass(frozen=True, slots=True)
class Prediction:
    """A document with the label chosen for each of its segments, and that label's probability."""

    document: Document
    labels: tuple[str | None, ...]  # None for a segment that is UNREADABLE
    scores: tuple[float | None, ...]
    notes: tuple[str, ...] = ()  # CUT, UNREADABLE or "" for each segment; empty when none has a note
    # From a model of several labels a text: every label's probability, or nothing if the text is empty or
    # unreadable. `labels` and `scores` are then those chosen, the likeliest first.
    label_scores: Mapping[str, float] | None = None
    # Of the labels that were asked for: a mapping a segment, which is empty if the segment is UNREADABLE.
    probabilities: Sequence[Mapping[str, float]] = ()
    rank: int | None = None  # from 1, among predictions that are in order of one label's probability
    explanations: Sequence[Explanation] = ()  # one a segment, if they were asked for
