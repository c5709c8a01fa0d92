"""Fitting more text than the encoder takes into sequences that it does."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

import numpy as np

OVERLAP = 48  # tokens, so that most sentences lie whole in some window


def sentence_windows(costs: Sequence[int], budget: int) -> Iterator[tuple[int, int]]:
    """Ranges of segments, each within `budget` tokens, that cover them all. No cost may exceed the budget.

    A window starts with up to a third of a budget of its predecessor, so no segment is read out of context.
    """
    first = stop = used = 0
    while stop < len(costs):
        while stop < len(costs) and used + costs[stop] <= budget:
            used += costs[stop]
            stop += 1
        yield first, stop
        while stop < len(costs) and (used > budget // 3 or used + costs[stop] > budget):
            used -= costs[first]
            first += 1


def share_room(wanted: Sequence[int], room: int, last: Container[int] = ()) -> list[int]:
    """Equal shares of `room`, with what one does not need passed on. Those in `last` share what is left."""
    shares = [0] * len(wanted)
    for later in (False, True):
        turn = sorted(
            (index for index in range(len(wanted)) if (index in last) == later), key=wanted.__getitem__
        )
        for served, index in enumerate(turn):
            shares[index] = min(wanted[index], room // (len(turn) - served))
            room -= shares[index]
    return shares


class TextWindows(NamedTuple):
    """The long fields of a text slide along together, and each short one stands whole in every window."""

    total: int
    lengths: Sequence[int]  # of each field
    sizes: Sequence[int]  # of each field's part in one window

    def at(self, window: int) -> list[tuple[int, int]]:
        fields = zip(self.lengths, self.sizes, strict=True)
        return [
            (start := window * (length - size) // max(1, self.total - 1), start + size)
            for length, size in fields
        ]


def text_windows(lengths: Sequence[int], room: int) -> TextWindows:
    """The fewest overlapping windows that cover fields of these lengths, each no larger than it must be."""
    fields = [
        (length, share, min(OVERLAP, share // 4))
        for length, share in zip(lengths, share_room(lengths, room), strict=True)
    ]
    count = max((-(-(length - lap) // (share - lap)) for length, share, lap in fields if length), default=1)
    sizes = [
        length if length == share else -(-(length - lap) // count) + lap for length, share, lap in fields
    ]
    return TextWindows(count, lengths, sizes)


def pool_windows(scores: np.ndarray, starts: np.ndarray | list[int], usual: float = np.inf) -> np.ndarray:
    """[texts, labels] from [windows, labels], by a soft maximum: evidence in one window decides.

    A soft maximum grows with the number of windows, which training allows for only up to the `usual` number.
    Beyond that the growth is taken off, though never below the best window's own score.
    """
    excess = np.maximum(np.diff(starts, append=len(scores)) / usual, 1).astype(scores.dtype)
    pooled = np.logaddexp.reduceat(scores, starts) - np.log(excess)[:, None]
    return np.maximum(pooled, np.maximum.reduceat(scores, starts))
