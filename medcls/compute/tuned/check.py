"""The start-up check: the kernels, as compiled for this machine, against plain Paddle."""

from typing import NamedTuple

import numpy as np

from medcls.compute.framework import paddle
from medcls.compute.plain import Dropout, PlainOps

WIDTH, STARTS = 32, np.array([0, 5, 32])
TOLERANCES = {"fp32": 1e-4, "bf16": 0.02}


def agrees_with_plain(ops: PlainOps) -> bool:
    """Whether a small encoder layer gives the same output and gradients on `ops`."""
    return all(
        np.linalg.norm(found - wanted) <= TOLERANCES[ops.precision] * np.linalg.norm(wanted)
        for found, wanted in zip(_results(ops), _results(PlainOps()), strict=True)
    )


def _results(ops: PlainOps) -> list[np.ndarray]:
    draw = np.random.default_rng(0)

    def tensor(*shape: int) -> paddle.Tensor:
        return paddle.to_tensor(draw.standard_normal(shape, np.float32) / 4, stop_gradient=False)

    with ops.session(), paddle.enable_grad(), ops.autocast():
        x, rows = tensor(STARTS[-1], WIDTH), ops.rows(STARTS)
        first, second = (_Linear(tensor(WIDTH, WIDTH), tensor(WIDTH)) for _ in range(2))
        norm = paddle.nn.LayerNorm(WIDTH)
        context = ops.attend(*ops.linear(x, first, second), x, rows, rows, 2, Dropout())
        out = ops.add_norm(ops.feed_forward(context, first, second), x, norm, Dropout())
        (out * tensor(*out.shape)).sum().backward()
        inputs = x, *first, *second, *norm.parameters()
        return [out.numpy(), *(each.grad.numpy() for each in inputs)]


class _Linear(NamedTuple):
    """Paddle's own would draw from the host program's random numbers."""

    weight: paddle.Tensor
    bias: paddle.Tensor
