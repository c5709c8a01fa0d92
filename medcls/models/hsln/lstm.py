"""A bidirectional LSTM over sequences that lie end to end, so that nothing is computed on padding."""

from typing import NamedTuple

import numpy as np

from medcls.compute import Ops, paddle
from medcls.models.weights import unfilled
from medcls.prompts.packing import offsets


class Steps(NamedTuple):
    """The order in which one direction visits flat rows. Longer sequences come first in every step, so a
    sequence keeps its place until it ends."""

    rows: np.ndarray  # [rows], step after step
    starts: np.ndarray  # [steps + 1], offsets into `rows`

    @classmethod
    def both_ways(cls, lengths: np.ndarray) -> tuple["Steps", "Steps"]:
        order, edges = np.argsort(-lengths, kind="stable"), offsets(lengths)
        step, place = np.nonzero(np.arange(lengths.max())[:, None] < lengths[order])
        sequence, starts = order[place], offsets(np.bincount(step))
        return cls(edges[sequence] + step, starts), cls(edges[sequence + 1] - 1 - step, starts)


class BiLstm(paddle.nn.Layer):
    """Gates lie in the order input, forget, candidate, output."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.entries = paddle.nn.LayerList(paddle.nn.Linear(inputs, 4 * width, unfilled()) for _ in range(2))
        self.loops = paddle.nn.ParameterList(
            [self.create_parameter([width, 4 * width], unfilled()) for _ in range(2)]
        )

    def forward(self, x: paddle.Tensor, lengths: np.ndarray, ops: Ops) -> paddle.Tensor:
        """[rows, inputs] → [rows, 2 × width]"""
        directions = zip(Steps.both_ways(lengths), ops.linear(x, *self.entries), self.loops, strict=True)
        return paddle.concat(
            [ops.lstm(*steps, entering, loop) for steps, entering, loop in directions], axis=1
        )
