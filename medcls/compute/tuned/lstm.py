"""The LSTM's recurrence for tuned CPUs: each step is one product and one pass over its gates."""

from itertools import pairwise
from typing import Any

import numpy as np
from numba import prange
from numpy import ndarray as Array

from medcls.compute.tuned.functions import Backward, operand
from medcls.compute.tuned.memory import empty, floats
from medcls.compute.tuned.products import matmul
from medcls.compute.tuned.scalars import exp, f32, inline, parallel, stored


@inline
def _sigmoid(x: Any) -> Any:
    small = exp(-min(abs(x), f32(20)))  # products of smaller gates would turn denormal, which is slow
    return (f32(1) if x > f32(0) else small) / (f32(1) + small)


@inline
def _tanh(x: Any) -> Any:
    return f32(2) * _sigmoid(f32(2) * x) - f32(1)


@parallel
def _step(
    rows: Array, entering: Array, forget_bias: float, gates: Array, before: Array,
    cells: Array, passed_on: Array, out: Array,
) -> None:  # fmt: skip
    """`gates` come in as the previous output's product, and are left activated."""
    width = out.shape[1]
    for place in prange(len(rows)):
        gate, entry, hidden = gates[place], entering[rows[place]], out[rows[place]]
        admit, forget, candidate, emit = _quarters(gate)
        for i in range(width):
            forget[i] += f32(forget_bias)
        for i in range(4 * width):
            gate[i] += entry[i]
        for i in range(width):
            candidate[i] *= f32(2)
        for i in range(4 * width):
            gate[i] = _sigmoid(gate[i])
        for i in range(width):
            candidate[i] = f32(2) * candidate[i] - f32(1)
        for i in range(width):
            cells[place, i] = forget[i] * before[place, i] + admit[i] * candidate[i]
        for i in range(width):
            hidden[i] = emit[i] * _tanh(cells[place, i])
        if place < len(passed_on):
            for i in range(width):
                passed_on[place, i] = stored(hidden[i], passed_on)


@inline
def _quarters(gate: Array) -> tuple[Array, Array, Array, Array]:
    width = len(gate) // 4
    return gate[:width], gate[width : 2 * width], gate[2 * width : 3 * width], gate[3 * width :]


@parallel
def _step_backward(
    rows: Array, d_out: Array, gates: Array, before: Array, cells: Array,
    d_hidden: Array, d_cell: Array, d_entering: Array, d_gates: Array,
) -> None:  # fmt: skip
    """`d_hidden` and `d_cell` come from the next step; `d_cell` is left for the previous one."""
    width = d_out.shape[1]
    for place in prange(len(rows)):
        d_gate, d_row, d_state = d_entering[rows[place]], d_out[rows[place]], d_cell[place]
        admit, forget, candidate, emit = _quarters(gates[place])
        d_admit, d_forget, d_candidate, d_emit = _quarters(d_gate)
        for i in range(width):
            d, squashed = (d_row[i] + d_hidden[place, i]) * emit[i], _tanh(cells[place, i])
            d_emit[i] = d * squashed * (f32(1) - emit[i])
            d_state[i] += d * (f32(1) - squashed * squashed)
        for i in range(width):
            d_admit[i] = d_state[i] * candidate[i] * admit[i] * (f32(1) - admit[i])
            d_candidate[i] = d_state[i] * admit[i] * (f32(1) - candidate[i] * candidate[i])
        for i in range(width):
            d_state[i] *= forget[i]
            d_forget[i] = d_state[i] * before[place, i] * (f32(1) - forget[i])
        for i in range(4 * width):
            d_gates[place, i] = stored(d_gate[i], d_gates)


def recur(
    dtype: type, rows: Array, starts: Array, forget_bias: float, entering: Array, loop: Array
) -> tuple[list[Array], Backward]:
    """`PlainOps.lstm` with its gradient. What is kept for the backward pass lies step after step."""
    loop, width, count, widest = operand(loop, dtype), len(loop), len(rows), int(starts[1])
    out, gates, cells = floats(count, width), floats(count, 4 * width), floats(count, width)
    previous = empty(dtype, count, width)  # the output that each row's step started from
    previous[:widest] = 0
    steps = [slice(*edges) for edges in pairwise(starts.tolist())]
    befores = [np.zeros((widest, width), np.float32), *(cells[step] for step in steps[:-1])]
    for step, following, before in zip(steps, [*steps[1:], slice(0)], befores, strict=True):
        matmul(previous[step], loop, gates[step])
        _step(rows[step], entering, forget_bias, gates[step], before, cells[step], previous[following], out)

    def backward(d_out: Array) -> list[Array]:
        d_entering, d_gates = floats(count, 4 * width), empty(dtype, count, 4 * width)
        d_hidden, d_cell = np.zeros((2, widest, width), np.float32)
        for step, before in zip(steps[::-1], befores[::-1], strict=True):
            kept = gates[step], before, cells[step]
            _step_backward(rows[step], d_out, *kept, d_hidden, d_cell, d_entering, d_gates[step])
            matmul(d_gates[step], loop.T, d_hidden)
        return [d_entering, matmul(previous.T, d_gates, floats(*loop.shape))]

    return [out], backward
