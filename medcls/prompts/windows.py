"""Fitting more text than the encoder takes into sequences that it does."""

from collections.abc import Iterator, Sequence


def windows(costs: Sequence[int], budget: int) -> Iterator[tuple[int, int]]:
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


def share_room(wanted: Sequence[int], room: int) -> list[int]:
    """Equal shares of `room`, with what one does not need passed on to the others."""
    shares = [0] * len(wanted)
    for served, index in enumerate(sorted(range(len(wanted)), key=wanted.__getitem__)):
        shares[index] = min(wanted[index], room // (len(wanted) - served))
        room -= shares[index]
    return shares
