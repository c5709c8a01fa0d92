"""Attention with no padding: one head of one sequence is one task, small enough to stay in a core's cache.

Queries, keys and values are flat, [tokens, width]; a head is a strided view that the product reads in place.
`scratch` is [threads, 2, the most queries × keys of any sequence].
"""

from typing import Any

import numpy as np
from numba import get_thread_id, prange
from numpy import ndarray as Array

from medcls.compute.tuned.products import N, T, sgemm
from medcls.compute.tuned.scalars import dropout_factor, exp, f32, inline, parallel, row_key
from medcls.compute.tuned.sums import total


@inline
def _at(x: Array, row: int, column: int) -> int:
    return x[row, column:].ctypes.data


@inline
def _in_order(bits: Any) -> Any:
    """A float's bits as an integer that sorts as the float does; and back again."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@inline
def _softmax(scores: Array) -> None:
    for row in range(len(scores)):
        top = np.int32(-(2**31))  # a maximum of integers compiles to vector code; one of floats does not
        for i in range(scores.shape[1]):
            top = max(top, _in_order(f32(scores[row, i]).view(np.int32)))
        highest = np.int32(_in_order(top)).view(np.float32)
        for i in range(scores.shape[1]):
            scores[row, i] = exp(scores[row, i] - highest)
        share = f32(1) / total(scores[row])
        for i in range(scores.shape[1]):
            scores[row, i] *= share


@inline
def _drop(weights: Array, rate: float, key: int) -> None:
    flat = weights.reshape(-1)
    for i in range(len(flat)):
        flat[i] *= dropout_factor(key, i, f32(rate))


@inline
def _softmax_backward(weights: Array, d: Array, rate: float, key: int) -> None:
    """d: the gradient of the dropped weights in, of the scores out. `weights` leave with dropout applied."""
    length = weights.shape[1]
    for row in range(len(weights)):
        for i in range(length):
            d[row, i] *= weights[row, i] * dropout_factor(key, row * length + i, f32(rate))
        along = total(d[row])
        for i in range(length):
            d[row, i] -= weights[row, i] * along
            weights[row, i] *= dropout_factor(key, row * length + i, f32(rate))


@parallel
def forward(
    q: Array, k: Array, v: Array, q_starts: Array, k_starts: Array, heads: int, rate: float, seed: int,
    scratch: Array, out: Array,
) -> None:  # fmt: skip
    batch, width = len(q_starts) - 1, q.shape[1]
    size = width // heads
    for task in prange(heads * batch):  # heads outermost: every thread gets its share of each sequence
        sequence, column = np.int64(task) % batch, np.int64(task) // batch * size
        i, j = q_starts[sequence], k_starts[sequence]
        m, n = q_starts[sequence + 1] - i, k_starts[sequence + 1] - j
        weights = scratch[get_thread_id(), 0, : m * n].reshape((m, n))
        w = weights.ctypes.data
        sgemm(N, T, m, n, size, size**-0.5, _at(q, i, column), width, _at(k, j, column), width, 0, w, n)
        _softmax(weights)
        if rate:
            _drop(weights, rate, row_key(seed, task))
        sgemm(N, N, m, size, n, 1, w, n, _at(v, j, column), width, 0, _at(out, i, column), width)


@parallel
def backward(
    q: Array, k: Array, v: Array, q_starts: Array, k_starts: Array, heads: int, rate: float, seed: int,
    scratch: Array, d_out: Array, d_q: Array, d_k: Array, d_v: Array,
) -> None:  # fmt: skip
    batch, width = len(q_starts) - 1, q.shape[1]
    size = width // heads
    for task in prange(heads * batch):
        sequence, column = np.int64(task) % batch, np.int64(task) // batch * size
        i, j = q_starts[sequence], k_starts[sequence]
        m, n = q_starts[sequence + 1] - i, k_starts[sequence + 1] - j
        weights = scratch[get_thread_id(), 0, : m * n].reshape((m, n))
        d_scores = scratch[get_thread_id(), 1, : m * n].reshape((m, n))
        w, d, scale = weights.ctypes.data, d_scores.ctypes.data, size**-0.5
        # Recomputing the weights is cheaper than having kept [heads, length, length] of them.
        sgemm(N, T, m, n, size, scale, _at(q, i, column), width, _at(k, j, column), width, 0, w, n)
        _softmax(weights)
        sgemm(N, T, m, n, size, 1, _at(d_out, i, column), width, _at(v, j, column), width, 0, d, n)
        _softmax_backward(weights, d_scores, rate, row_key(seed, task))
        sgemm(T, N, n, size, m, 1, w, n, _at(d_out, i, column), width, 0, _at(d_v, j, column), width)
        sgemm(N, N, m, size, n, scale, d, n, _at(k, j, column), width, 0, _at(d_q, i, column), width)
        sgemm(T, N, n, size, m, scale, d, n, _at(q, i, column), width, 0, _at(d_k, j, column), width)
