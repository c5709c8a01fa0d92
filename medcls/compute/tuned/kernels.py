"""Row-wise kernels, each one pass over memory. Arrays are [rows, width]; bf16 is stored as uint16.

What a product will read is written in the precision of the array given for it.
Sums over rows are taken a block at a time into `sums` [blocks, width], so they do not depend on the threads.
"""

import numpy as np
from numba import prange
from numpy import ndarray as Array

from medcls.compute.tuned.scalars import dropout_factor, f32, gelu, loaded, parallel, row_key, stored, to_bf16
from medcls.compute.tuned.sums import dot, total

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
def sum_columns(x: Array, slope: Array, out: Array, sums: Array) -> None:
    """The column sums of x × slope, which are a bias's gradient; out = x × slope. Either may be empty."""
    for block in prange(len(sums)):
        for row in range(block * BLOCK, min(len(x), (block + 1) * BLOCK)):
            for i in range(x.shape[1]):
                value = x[row, i] * loaded(slope[row, i]) if len(slope) else x[row, i]
                if len(out):
                    out[row, i] = stored(value, out)
                sums[block, i] += value


@parallel
def bias_gelu(x: Array, bias: Array, out: Array, slope: Array) -> None:
    """out = gelu(x + bias); its slope is kept too, unless `slope` is empty."""
    for row in prange(len(x)):
        if len(slope):
            for i in range(len(bias)):
                value, rise = gelu(x[row, i] + bias[i])
                out[row, i], slope[row, i] = stored(value, out), stored(rise, slope)
        else:
            for i in range(len(bias)):
                out[row, i] = stored(gelu(x[row, i] + bias[i])[0], out)


@parallel
def add_norm(
    x: Array, residual: Array, gain: Array, bias: Array, epsilon: float, rate: float, seed: int,
    out: Array, normal: Array, scales: Array,
) -> None:  # fmt: skip
    """out = layer_norm(residual + dropout(x)); `normal` and `scales` are for the backward pass."""
    width = len(gain)
    for row in prange(len(x)):
        key, values = row_key(seed, row), normal[row]
        for i in range(width):
            values[i] = residual[row, i] + x[row, i] * dropout_factor(key, i, f32(rate))
        mean = total(values) / f32(width)
        for i in range(width):
            values[i] -= mean
        scale = f32(1 / np.sqrt(dot(values, values) / width + epsilon))
        scales[row] = scale
        for i in range(width):
            value = values[i] * scale
            values[i], out[row, i] = value, value * gain[i] + bias[i]


@parallel
def add_norm_backward(
    d_out: Array, normal: Array, scales: Array, gain: Array, rate: float, seed: int,
    d_x: Array, d_residual: Array, gain_sums: Array, bias_sums: Array,
) -> None:  # fmt: skip
    width = len(gain)
    for block in prange(len(gain_sums)):
        for row in range(block * BLOCK, min(len(d_out), (block + 1) * BLOCK)):
            key, scale, d = row_key(seed, row), scales[row], d_residual[row]
            for i in range(width):
                d[i] = d_out[row, i] * gain[i]
            mean, along = total(d) / f32(width), dot(d, normal[row]) / f32(width)
            for i in range(width):
                gain_sums[block, i] += d_out[row, i] * normal[row, i]
                bias_sums[block, i] += d_out[row, i]
            for i in range(width):
                value = scale * (d[i] - mean - normal[row, i] * along)
                d[i], d_x[row, i] = value, value * dropout_factor(key, i, f32(rate))


@parallel
def sum_squares(x: Array, sums: Array) -> None:
    for chunk in prange(len(sums)):
        values = x[chunk * CHUNK : (chunk + 1) * CHUNK]
        sums[chunk] = dot(values, values)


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
