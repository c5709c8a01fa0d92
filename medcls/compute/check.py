"""The start-up check: a fast path, as it runs on this machine, against plain Paddle."""

from functools import partial
from typing import NamedTuple

import numpy as np

from medcls.compute.framework import paddle
from medcls.compute.plain import Dropout, PlainOps

WIDTH, STARTS = 32, np.array([0, 5, 32])
TOLERANCES = {"fp32": 1e-4, "bf16": 0.02}
ON_A_CARD = 0.05  # where attention is in half precision too, and even fp32 products may be rounded


def agrees_with_plain(ops: PlainOps, gradients: bool = True) -> bool:
    """Whether a small encoder layer gives the same output on `ops`, and the same `gradients`."""
    pairs = list(zip(_results(ops, gradients), _results(PlainOps(), gradients), strict=True))
    if gradients:
        pairs.append(_under_dropout(ops))
    tolerance = ON_A_CARD if ops.on_gpu else TOLERANCES[ops.precision]
    return all(
        np.linalg.norm(found - wanted) <= tolerance * np.linalg.norm(wanted) for found, wanted in pairs
    )


def random_tensor(draw: np.random.Generator, *shape: int) -> paddle.Tensor:
    return paddle.to_tensor(draw.standard_normal(shape, np.float32) / 4, stop_gradient=False)


def _results(ops: PlainOps, gradients: bool = True) -> list[np.ndarray]:
    tensor = partial(random_tensor, np.random.default_rng(0))
    with ops.session(), paddle.set_grad_enabled(gradients):
        x, rows = tensor(STARTS[-1], WIDTH), ops.rows(STARTS)
        first, second = (Linear(tensor(WIDTH, WIDTH), tensor(WIDTH)) for _ in range(2))
        norm = paddle.nn.LayerNorm(WIDTH)
        with ops.autocast():
            query, key = ops.linear(x, first, second)
            context = ops.attend(query, key, x, rows, rows, 2, Dropout())
            out = ops.add_norm(ops.feed_forward(context, first, second), x, norm, Dropout())
            # As in a last layer, one query a sequence. Large ones, or even weights would pass as right.
            slots, slot_rows = 16 * tensor(len(STARTS) - 1, WIDTH), ops.rows(np.arange(len(STARTS)))
            at_slots = ops.attend(slots, key, x, slot_rows, rows, 2, Dropout())
        results = [out, at_slots.astype("float32")]
        if gradients:
            paddle.add_n([(each * tensor(*each.shape)).sum() for each in results]).backward()
            results += [each.grad for each in (x, *first, *second, *norm.parameters())]
        return [each.numpy() for each in results]


def _under_dropout(ops: PlainOps) -> tuple[np.ndarray, np.ndarray]:
    """Attention is linear in its values, so these are equal if the backward pass has the forward's mask."""
    draw = np.random.default_rng(0)
    with ops.session(), paddle.enable_grad():
        query, key, value = (random_tensor(draw, STARTS[-1], WIDTH) for _ in range(3))
        rows = ops.rows(STARTS)
        with ops.autocast():
            out = ops.attend(query, key, value, rows, rows, 2, Dropout(0.5, 1))
        squares = out.astype("float32").square()
        squares.sum().backward()
        return (value * value.grad).numpy().sum(0), 2 * squares.numpy().sum(0)


class Linear(NamedTuple):
    """Paddle's own would draw from the host program's random numbers."""

    weight: paddle.Tensor
    bias: paddle.Tensor

    def __call__(self, x: paddle.Tensor) -> paddle.Tensor:
        return paddle.nn.functional.linear(x, *self)
