"""The record that every part of medcls passes along."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Document:
    """A query, which has one segment, or an abstract, which has one a sentence."""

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


@dataclass(frozen=True, slots=True)
class Prediction:
    """A document with the label chosen for each of its segments, and that label's probability."""

    document: Document
    labels: tuple[str, ...]
    scores: tuple[float, ...]
