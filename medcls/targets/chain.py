"""The chain over an abstract's sentences: which labels tend to follow which."""

from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from medcls.targets.one_label import log_softmax


class Transitions(BaseModel):
    """Scores of a linear chain over an abstract's labels."""

    first: list[float]
    between: list[list[float]]  # [from, to]
    last: list[float]


def chain_scores(scores: np.ndarray, starts: np.ndarray, transitions: Transitions) -> np.ndarray:
    """Each segment's log marginal, up to a constant, by forward-backward over all the documents at once."""
    between = np.exp(transitions.between)
    heads, tails, lengths = starts[:-1], starts[1:] - 1, np.diff(starts)
    evidence = np.exp(np.maximum(log_softmax(scores.astype(np.float64)), -60))
    # What the segments before, and after, say of each segment: [segments, labels].
    past, future = np.empty_like(evidence), np.empty_like(evidence)
    past[heads[lengths > 0]], future[tails[lengths > 0]] = np.exp(transitions.first), np.exp(transitions.last)
    for step in range(1, lengths.max(initial=0)):
        for messages, ends, way, matrix in ((past, heads, 1, between), (future, tails, -1, between.T)):
            rows = ends[lengths > step] + way * step
            message = (messages[rows - way] * evidence[rows - way]) @ matrix
            messages[rows] = message / message.sum(1, keepdims=True)
    return np.log(past * evidence * future)


def count_transitions(chains: Iterable[Sequence[int]], label_count: int, weight: float) -> Transitions:
    """`weight` × how much likelier each label is after another than it is anywhere, in logs."""
    edge = label_count  # stands before the first segment and after the last
    counts = np.ones((edge + 1, edge + 1))
    for chain in chains:
        np.add.at(counts, ([edge, *chain], [*chain, edge]), 1)
    lift = weight * np.log(counts * counts.sum() / counts.sum(0) / counts.sum(1, keepdims=True))
    return Transitions(first=lift[edge, :edge], between=lift[:edge, :edge].tolist(), last=lift[:edge, edge])
