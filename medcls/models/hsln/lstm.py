"""A bidirectional LSTM over sequences that lie end to end, so that nothing is computed on padding."""

from functools import partial
from typing import NamedTuple

import numpy as np

from medcls.compute import Ops, paddle
from medcls.models.weights import unfilled
from medcls.prompts.packing import offsets

FORGET_BIAS = 1.0  # added to the forget gate, so that a new network remembers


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
        recur = _recur_fused if ops.precision == "bf16" and not ops.on_gpu else _recur
        directions = zip(Steps.both_ways(lengths), ops.linear(x, *self.entries), self.loops, strict=True)
        return paddle.concat([recur(*direction) for direction in directions], axis=1)


def _recur(steps: Steps, entering: paddle.Tensor, loop: paddle.Tensor) -> paddle.Tensor:
    sizes = np.diff(steps.starts).tolist()
    hidden = cell = paddle.zeros([sizes[0], loop.shape[0]])
    outputs = []
    for gates in paddle.gather(entering, paddle.to_tensor(steps.rows)).split(sizes):
        if (size := gates.shape[0]) < hidden.shape[0]:
            hidden, cell = hidden[:size], cell[:size]
        gates = gates.astype("float32") + (hidden @ loop).astype("float32")
        admit, forget, candidate, emit = gates.chunk(4, axis=1)
        cell = (forget + FORGET_BIAS).sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        outputs.append(hidden := emit.sigmoid() * cell.tanh())
    return paddle.gather(paddle.concat(outputs), paddle.to_tensor(np.argsort(steps.rows)))


def _recur_fused(steps: Steps, entering: paddle.Tensor, loop: paddle.Tensor) -> paddle.Tensor:
    from medcls.compute.tuned.functions import apply  # these need Numba and oneDNN
    from medcls.models.hsln.fused import recur

    return apply(partial(recur, *steps, FORGET_BIAS), entering, loop)[0]
