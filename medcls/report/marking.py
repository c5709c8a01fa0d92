"""A text cut into the words that moved its answer and the stretches between them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from medcls.data.document import Explanation, Reason, Span


class Stretch(NamedTuple):
    text: str
    reasons: list[Reason]  # the strongest first; with several labels a word may have one for each
    shade: float = 0  # its weight, as a share of the strongest word's


def stretches(text: str, explanation: Explanation) -> Iterator[Stretch]:
    """`text` may be only the start of the segment."""
    reasons = sorted(explanation or (), key=lambda reason: -abs(reason.weight))
    marked: defaultdict[Span, list[Reason]] = defaultdict(list)
    for reason in reasons:
        for start, stop in reason.spans:
            marked[start, stop].append(reason)
    done = 0
    for (start, stop), own in sorted(marked.items()):
        if (start := max(start, done)) < stop <= len(text):  # two labels' words may share characters
            yield Stretch(text[done:start], [])
            yield Stretch(text[start:stop], own, round(abs(own[0].weight / reasons[0].weight), 2))
            done = stop
    yield Stretch(text[done:], [])
