"""The words that moved an answer, found by leaving them out and scoring again. Any model can do that.

Trying every word of a long text would cost the square of its length. So candidates are found in an excerpt,
and only those are then left out of the whole record.
"""

import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from medcls.data.document import Document, Explanation, Prediction, Reason, Span, join_fields
from medcls.data.words import UNSPACED, VOWEL_SIGNS
from medcls.inference.model import Model

# Lengths are in words, and a character counts as one in a script that has no spaces.
LONGEST = 5000  # a longer record is not explained
BUDGET = 16_000  # what the model may read for a record, once to find candidates and once to weigh them
EXCERPT, PIECE = 72, 12
# So that a text of few words and much else, such as ruled lines, counts as long too: a word's share of the
# characters in a record, and at most in an excerpt.
WORD_CHARACTERS, MOST_CHARACTERS = 8, 20
FOR, AGAINST = 0, -1  # the two ends of a ranking
TURNS = (FOR, FOR, FOR, AGAINST, FOR, AGAINST, FOR, AGAINST)  # where each next candidate is taken from
LEAST_WEIGHT, LEAST_SHARE = 0.01, 0.2  # to be listed; the share is of the strongest word's weight
JOINED, JOINING_SHARE = 4, 0.3  # characters in one word; of the strongest one's weight, for another to join

_LETTERS = rf"(?:[^\W_{UNSPACED}]|[{VOWEL_SIGNS}\u0300-\u036f])+"
CHARACTER = re.compile(f"[{UNSPACED}]")
WORD = re.compile(rf"[{UNSPACED}]|{_LETTERS}(?:(?:['’-]|(?<=\d)[.,](?=\d)){_LETTERS})*|[+<>≤≥↑↓]")
GAP = re.compile(r"(?<!\S)\0+ |\0+")  # what is left out, and a space that would then be doubled

Item = TypeVar("Item")


def explained(model: Model, prediction: Prediction) -> Prediction:
    """The prediction, with the reasons for each label that it gives."""
    document = prediction.document
    given = [
        (at if document.is_abstract else 0, label) for at, label in enumerate(prediction.labels) if label
    ]
    return replace(prediction, explanations=explain(model, document, given))


def explain(model: Model, document: Document, asked: Sequence[tuple[int, str]]) -> list[Explanation]:
    """For each segment, the reasons for the labels that are `asked` about as (segment, label)."""
    found: list[list[Reason]] = [[] for _ in document.segments]
    if not asked:
        return [*found]
    whole = " ".join([document.title, *document.segments])
    length, share = max(len(WORD.findall(whole)), len(whole) // WORD_CHARACTERS, 1), BUDGET // len(asked)
    if length > min(LONGEST, share):
        return [None] * len(found)
    reader = _Reader(model)
    for at, label in asked:
        search = _Search(reader, document, at, label)
        candidates = search.candidates(search.excerpt(min(EXCERPT, math.isqrt(share))))
        found[at] += search.reasons(candidates[: share // length])
    return [*found]


@dataclass
class TimedExplainer:
    """Explains the segments that it is asked about, until it has spent its `seconds`."""

    model: Model
    segments: Sequence[tuple[Document, int]]
    seconds: float

    def __call__(self, row: int, labels: Sequence[str]) -> Explanation:
        if self.seconds <= 0:
            return None
        (document, at), started = self.segments[row], time.monotonic()
        explanations = explain(self.model, document, [(at, label) for label in labels])
        self.seconds -= time.monotonic() - started
        return explanations[at]


def without(document: Document, at: int, spans: Iterable[Span]) -> Document:
    """The document with these parts of segment `at` left out."""
    characters = list(document.segments[at])
    for start, stop in spans:
        characters[start:stop] = "\0" * (stop - start)

    def left(start: int, stop: int) -> str:
        return GAP.sub("", "".join(characters[start:stop])).strip() or "."  # an empty text gets no score

    if not document.fields:
        segments = (*document.segments[:at], left(0, len(characters)), *document.segments[at + 1 :])
        return replace(document, segments=segments)
    fields, start = dict(document.fields), 0
    for name, text in document.fields.items():
        if text:
            fields[name], start = left(start, start + len(text)), start + len(text) + 1
    return replace(document, fields=fields, segments=join_fields(fields))


def _from_both_ends(items: Sequence[Item], weights: Sequence[float]) -> list[Item]:
    ranking = [items[index] for index in np.argsort(np.negative(weights), kind="stable")]
    return [ranking.pop(end) for end in TURNS[: len(items)]]


class _Reader:
    """Scores versions of one record, each only once."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._known: dict[tuple[str, ...], np.ndarray] = {}  # each [segments, labels]

    def log_odds(self, versions: Sequence[Document], at: int, label: str) -> np.ndarray:
        """[versions]. Unlike a probability near 1, log odds still move when an answer is sure."""
        target = self.model.manifest.target
        keys = [(version.title, *version.segments, *version.fields.values()) for version in versions]
        new = {key: version for key, version in zip(keys, versions, strict=True) if key not in self._known}
        if new:
            values = target.log_odds(self.model.scores(list(new.values())).values, self.model.calibration)
            self._known.update(zip(new, np.split(values, len(new)), strict=True))
        return np.array([self._known[key][at, target.labels.index(label)] for key in keys])


class _Search:
    """For the words of one segment that bear on one label."""

    def __init__(self, reader: _Reader, document: Document, at: int, label: str) -> None:
        self.reader, self.document, self.at, self.label = reader, document, at, label
        self.text = document.segments[at]
        self.alone = replace(document, segments=(self.text,), labels=(), headings=(), title="")
        self.words = [match.span() for match in WORD.finditer(self.text)]

    def excerpt(self, size: int) -> list[Span]:
        """The pieces that say most for the label or against it when read alone: `size` words at most."""
        if len(self.words) <= size and len(self.text) <= size * MOST_CHARACTERS:
            return [(0, len(self.text))]
        step = min(PIECE, size)
        starts = [0, *(start for start, _ in self.words[step::step])]
        bounds = pairwise([*starts, len(self.text)])
        pieces = [(start, min(stop, start + step * MOST_CHARACTERS)) for start, stop in bounds]
        odds = self.reader.log_odds([self._only([piece]) for piece in pieces], 0, self.label)
        return sorted(_from_both_ends(pieces, odds.tolist())[: size // step])

    def candidates(self, excerpt: Sequence[Span]) -> list[str]:
        """The words that move the excerpt's score most."""
        inside = [word for word in self.words if any(start <= word[0] < stop for start, stop in excerpt)]
        names = list(dict.fromkeys(map(self._name, inside)))
        versions = [self._only(excerpt, [word for word in inside if self._name(word) == n]) for n in names]
        whole, *others = self.reader.log_odds([self._only(excerpt), *versions], 0, self.label)
        weights = {name: whole - other for name, other in zip(names, others, strict=True)}
        weights = dict(self._joined(inside, weights))
        return _from_both_ends(list(weights), list(weights.values()))

    def reasons(self, candidates: Sequence[str]) -> list[Reason]:
        """Each candidate is left out of the whole record, wherever it stands in the segment."""
        places = [self._places(name) for name in candidates]
        versions = [self.document, *(without(self.document, self.at, spans) for spans in places)]
        whole, *others = self.reader.log_odds(versions, self.at, self.label).tolist()
        weighed = [
            Reason(self.text[slice(*spans[0])], self.label, whole - other, spans)
            for spans, other in zip(places, others, strict=True)
        ]
        least = max([LEAST_WEIGHT, *(LEAST_SHARE * abs(reason.weight) for reason in weighed)])
        return sorted((r for r in weighed if abs(r.weight) >= least), key=lambda reason: -reason.weight)

    def _joined(self, words: Sequence[Span], weights: dict[str, float]) -> Iterator[tuple[str, float]]:
        """Each word with its weight. Neighbouring characters that pull the same way make one word."""
        free = dict(weights)  # a character is given to one word only, so that no two overlap
        for start, stop in sorted(words, key=lambda word: -abs(weights[self._name(word)])):
            if not (total := (strongest := free.pop(self._name((start, stop)), 0))):
                continue
            while CHARACTER.match(self.text, start) and stop - start < JOINED:
                beside = [at for at in (start - 1, stop) if at >= 0 and CHARACTER.match(self.text, at)]
                share, at = max(
                    ((free.get(self.text[at], 0) / strongest, at) for at in beside), default=(0, 0)
                )
                if share < JOINING_SHARE:
                    break
                start, stop, total = min(start, at), max(stop, at + 1), total + free.pop(self.text[at])
            yield self._name((start, stop)), total

    def _name(self, span: Span) -> str:
        return self.text[slice(*span)].casefold()

    def _places(self, name: str) -> list[Span]:
        if CHARACTER.match(name):
            return [match.span() for match in re.finditer(name, self.text)]
        return [word for word in self.words if self._name(word) == name]

    def _only(self, pieces: Sequence[Span], but: Sequence[Span] = ()) -> Document:
        edges = [0, *chain.from_iterable(pieces), len(self.text)]
        return without(self.alone, 0, [*zip(edges[::2], edges[1::2], strict=True), *but])
