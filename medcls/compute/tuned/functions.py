"""The kernels as differentiable Paddle functions. Each takes and returns fp32; bf16 stays inside."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike

from medcls.compute.framework import paddle
from medcls.compute.plain import Dropout
from medcls.compute.tuned import attention, kernels
from medcls.compute.tuned.memory import BF16, empty, floats, tensor_of, view
from medcls.compute.tuned.products import matmul, on_numbas_threads

Array = np.ndarray
Backward = Callable[..., list[Array]]  # the outputs' gradients → the inputs' gradients


class _Node(paddle.autograd.PyLayer):
    @staticmethod
    def forward(context: Any, function: Callable[..., Any], *tensors: paddle.Tensor) -> Any:
        outputs, context.gradients = function(*map(view, tensors))
        context.frozen = [tensor.stop_gradient for tensor in tensors]
        return tuple(map(tensor_of, outputs))

    @staticmethod
    def backward(context: Any, *d_outputs: paddle.Tensor) -> Any:
        # Dropping the closure frees this node's activations while the backward pass is still running.
        gradients, context.gradients = context.gradients(*map(view, d_outputs)), None
        return tuple(
            None if skip else tensor_of(d) for d, skip in zip(gradients, context.frozen, strict=True)
        )


def apply(
    function: Callable[..., tuple[list[Array], Backward]], *tensors: paddle.Tensor
) -> list[paddle.Tensor]:
    """Call a function of this module on tensors, and record it for the backward pass if there will be one."""
    if needs_gradient(*tensors):
        return list(_Node.apply(function, *tensors))
    return [tensor_of(output) for output in function(*map(view, tensors))[0]]


def needs_gradient(*tensors: paddle.Tensor) -> bool:
    return paddle.is_grad_enabled() and not all(tensor.stop_gradient for tensor in tensors)


def operand(x: Array, dtype: DTypeLike) -> Array:
    """x in the precision of the products."""
    if dtype == x.dtype:
        return x
    kernels.narrow(x, out := empty(BF16, *x.shape))
    return out


def _block_sums(x: Array) -> Array:
    return np.zeros((-(-len(x) // kernels.BLOCK), x.shape[1]), np.float32)


def _total(sums: Array) -> Array:
    return sums.sum(0, out=floats(sums.shape[1]))


def _affine(x: Array, weight: Array, bias: Array) -> Array:
    kernels.fill_rows(bias, out := floats(len(x), len(bias)))
    return matmul(x, weight, out, add=True)


def _affine_backward(x: Array, d_out: Array, slope: Array | None = None) -> tuple[Array, Array, Array]:
    """The output's gradient as an operand, and the gradients of the weight and the bias."""
    nothing, sums = np.empty((0, 0), x.dtype), _block_sums(d_out)
    if slope is None and x.dtype == d_out.dtype:
        kernels.sum_columns(d := d_out, nothing, nothing, sums)
    else:
        d = empty(x.dtype, *d_out.shape)
        kernels.sum_columns(d_out, nothing if slope is None else slope, d, sums)
    return d, matmul(x.T, d, floats(x.shape[1], d.shape[1])), _total(sums)


def linear(
    weights: list[Array], frozen_input: bool, x: Array, *parameters: Array
) -> tuple[list[Array], Backward]:
    """`parameters` alternate weight and bias; `weights` are the weights as operands."""
    x = operand(x, weights[0].dtype)

    def backward(*d_outs: Array) -> list[Array]:
        gradients = [d_x := floats(*x.shape)]
        for index, (weight, d_out) in enumerate(zip(weights, d_outs, strict=True)):
            d, *d_parameters = _affine_backward(x, d_out)
            if not frozen_input:
                matmul(d, weight.T, d_x, add=index > 0)
            gradients += d_parameters
        return gradients

    return [
        _affine(x, weight, bias) for weight, bias in zip(weights, parameters[1::2], strict=True)
    ], backward


def feed_forward(
    weights: list[Array], training: bool, x: Array, *parameters: Array
) -> tuple[list[Array], Backward]:
    (up, down), (up_bias, down_bias), x = weights, parameters[1::2], operand(x, weights[0].dtype)
    shape = len(x), len(up_bias)
    inner, slope = empty(x.dtype, *shape), empty(x.dtype, *(shape if training else (0, 0)))
    kernels.bias_gelu(matmul(x, up, floats(*shape)), up_bias, inner, slope)

    def backward(d_out: Array) -> list[Array]:
        d, *d_down = _affine_backward(inner, d_out)
        d, *d_up = _affine_backward(x, matmul(d, down.T, floats(*shape)), slope)
        return [matmul(d, up.T, floats(*x.shape)), *d_up, *d_down]

    return [_affine(inner, down, down_bias)], backward


def add_norm(
    epsilon: float, dropout: Dropout, x: Array, residual: Array, gain: Array, bias: Array
) -> tuple[list[Array], Backward]:
    out, normal, scales = floats(*x.shape), floats(*x.shape), floats(len(x))
    kernels.add_norm(x, residual, gain, bias, epsilon, *dropout, out, normal, scales)

    def backward(d_out: Array) -> list[Array]:
        gradients, sums = [floats(*d_out.shape) for _ in range(2)], [_block_sums(d_out) for _ in range(2)]
        kernels.add_norm_backward(d_out, normal, scales, gain, *dropout, *gradients, *sums)
        return [*gradients, *map(_total, sums)]

    return [out], backward


def attend(
    q_starts: Array, k_starts: Array, heads: int, dropout: Dropout, q: Array, k: Array, v: Array
) -> tuple[list[Array], Backward]:
    arguments = q, k, v, q_starts, k_starts, heads, *dropout
    scratch = numba.get_num_threads(), 2, int((np.diff(q_starts) * np.diff(k_starts)).max())
    with on_numbas_threads():
        attention.forward(*arguments, floats(*scratch), out := floats(*q.shape))

    def backward(d_out: Array) -> list[Array]:
        gradients = [floats(*x.shape) for x in (q, k, v)]
        with on_numbas_threads():
            attention.backward(*arguments, floats(*scratch), d_out, *gradients)
        return gradients

    return [out], backward
