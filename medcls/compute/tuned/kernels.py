"""Row-wise kernels, each one pass over memory. Arrays are [rows, width]; bf16 is stored as uint16.

Sums over rows are taken a block at a time into `sums` [blocks, width], so they do not depend on the threads.
"""

import numpy as np
from numba import prange
from numpy import ndarray as Array

from medcls.compute.tuned.scalars import dropout_factor, f32, from_bf16, gelu, parallel, row_key, to_bf16

BLOCK = 16  # rows
CHUNK = 4096  # values of a flat array


@parallel
def narrow(x: Array, out: Array) -> None:
    for row in prange(len(x)):
        for i in range(x.shape[1]):
            out[row, i] = to_bf16(x[row, i])


@parallel
def fill_rows(values: Array, out: Array) -> None:
    for row in prange(len(out)):
        for i in range(len(values)):
            out[row, i] = values[i]


@parallel
def narrow_and_sum(x: Array, slope: Array, out: Array, sums: Array) -> None:
    """out = x, times `slope` unless that is empty; with the column sums, which are a bias's gradient."""
    for block in prange(len(sums)):
        for row in range(block * BLOCK, min(len(x), (block + 1) * BLOCK)):
            for i in range(x.shape[1]):
                value = x[row, i] * from_bf16(slope[row, i]) if len(slope) else x[row, i]
                out[row, i] = to_bf16(value)
                sums[block, i] += value


@parallel
def bias_gelu(x: Array, bias: Array, out: Array, slope: Array) -> None:
    """out = gelu(x + bias); its slope is kept too, unless `slope` is empty."""
    for row in prange(len(x)):
        if len(slope):
            for i in range(len(bias)):
                value, rise = gelu(x[row, i] + bias[i])
                out[row, i], slope[row, i] = to_bf16(value), to_bf16(rise)
        else:
            for i in range(len(bias)):
                out[row, i] = to_bf16(gelu(x[row, i] + bias[i])[0])


@parallel
def add_norm(
    x: Array, residual: Array, gain: Array, bias: Array, epsilon: float, rate: float, seed: int,
    out: Array, normal: Array, scales: Array,
) -> None:  # fmt: skip
    """out = layer_norm(residual + dropout(x)); `normal` and `scales` are for the backward pass."""
    width = len(gain)
    for row in prange(len(x)):
        key, total, squares = row_key(seed, row), f32(0), f32(0)
        for i in range(width):
            normal[row, i] = residual[row, i] + x[row, i] * dropout_factor(key, i, f32(rate))
            total += normal[row, i]
        mean = total / f32(width)
        for i in range(width):
            squares += (normal[row, i] - mean) * (normal[row, i] - mean)
        scale = f32(1 / np.sqrt(squares / width + epsilon))
        scales[row] = scale
        for i in range(width):
            value = (normal[row, i] - mean) * scale
            normal[row, i], out[row, i] = value, value * gain[i] + bias[i]


@parallel
def add_norm_backward(
    d_out: Array, normal: Array, scales: Array, gain: Array, rate: float, seed: int,
    d_x: Array, d_residual: Array, gain_sums: Array, bias_sums: Array,
) -> None:  # fmt: skip
    width = len(gain)
    for block in prange(len(gain_sums)):
        for row in range(block * BLOCK, min(len(d_out), (block + 1) * BLOCK)):
            key, scale, total, along = row_key(seed, row), scales[row], f32(0), f32(0)
            for i in range(width):
                total += d_out[row, i] * gain[i]
                along += d_out[row, i] * gain[i] * normal[row, i]
            for i in range(width):
                gain_sums[block, i] += d_out[row, i] * normal[row, i]
                bias_sums[block, i] += d_out[row, i]
            for i in range(width):
                value = scale * (d_out[row, i] * gain[i] - (total + normal[row, i] * along) / f32(width))
                d_residual[row, i], d_x[row, i] = value, value * dropout_factor(key, i, f32(rate))


@parallel
def sum_squares(x: Array, sums: Array) -> None:
    for chunk in prange(len(sums)):
        values, total = x[chunk * CHUNK : (chunk + 1) * CHUNK], f32(0)
        for i in range(len(values)):
            total += values[i] * values[i]
        sums[chunk] = total


@parallel
def adamw(
    weights: Array, gradients: Array, means: Array, squares: Array, halves: Array, rates: Array
) -> None:
    """Clipping, AdamW and the bf16 copy (unless `halves` is empty) in one pass over flat arrays."""
    for chunk in prange((len(weights) + CHUNK - 1) // CHUNK):
        factor, beta1, beta2, epsilon, lr, shrink = rates[0], rates[1], rates[2], rates[3], rates[4], rates[5]
        start, stop = chunk * CHUNK, (chunk + 1) * CHUNK
        weight, gradient, half = weights[start:stop], gradients[start:stop], halves[start:stop]
        mean, square = means[start:stop], squares[start:stop]
        for i in range(len(weight)):
            g = gradient[i] * factor
            m = beta1 * mean[i] + (f32(1) - beta1) * g
            v = beta2 * square[i] + (f32(1) - beta2) * g * g
            mean[i], square[i], weight[i] = m, v, weight[i] * shrink - lr * m / (np.sqrt(v) + epsilon)
        for i in range(len(half)):
            half[i] = to_bf16(weight[i])
