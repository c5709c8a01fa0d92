"""`PlainOps` with each costly operation replaced by a fused one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numba
import numpy as np

from medcls.compute.framework import paddle, whole_machine
from medcls.compute.plain import BETA1, BETA2, EPSILON, FORGET_BIAS, AdamStep, Dropout, PlainOps
from medcls.compute.tuned import functions, kernels, lstm
from medcls.compute.tuned.functions import apply
from medcls.compute.tuned.memory import view
from medcls.errors import MedclsError
from medcls.inference.cores import thread_count

FIRST_PROCESS = os.getpid()
NO_COPY = np.empty(0, np.uint16)


class TunedOps(PlainOps):
    def __init__(self) -> None:
        super().__init__("cpu", "bf16")
        self._halves: dict[
            str, np.ndarray
        ] = {}  # each weight in bf16, by its name; `adamw` keeps them current

    @contextmanager
    def _resources(self) -> Iterator[None]:
        if os.getpid() != FIRST_PROCESS:  # Numba would end the process without an exception
            raise MedclsError(
                "medcls cannot compute in a fork of a process that already has. Use multiprocessing's "
                '"spawn" start method, or precision="fp32".'
            )
        previous = numba.get_num_threads()
        numba.set_num_threads(min(thread_count(), numba.config.NUMBA_NUM_THREADS))
        try:
            with whole_machine():
                yield
        finally:
            numba.set_num_threads(previous)

    def weights_changed(self) -> None:
        self._halves.clear()

    def set_for_inference(self, weight: paddle.Tensor, value: np.ndarray) -> None:
        if list(value.shape) != list(weight.shape):
            raise ValueError(f"{value.shape} values for a weight of {weight.shape}")
        self._halves[weight.name] = functions.narrow(np.array(value, np.float32))  # fp32 is never kept

    def _unpack(self, *layers: paddle.nn.Linear) -> tuple[list[np.ndarray], list[paddle.Tensor]]:
        parameters = [parameter for layer in layers for parameter in (layer.weight, layer.bias)]
        for weight in parameters[::2]:
            if weight.name not in self._halves:
                self._halves[weight.name] = functions.narrow(view(weight))
        return [self._halves[weight.name] for weight in parameters[::2]], parameters

    def rows(self, starts: np.ndarray) -> Any:
        return starts

    def linear(self, x: paddle.Tensor, *layers: paddle.nn.Linear) -> list[paddle.Tensor]:
        weights, parameters = self._unpack(*layers)
        return apply(partial(functions.linear, weights), x, *parameters)

    def feed_forward(self, x: paddle.Tensor, up: paddle.nn.Linear, down: paddle.nn.Linear) -> paddle.Tensor:
        weights, parameters = self._unpack(up, down)
        training = functions.needs_gradient(x, *parameters)
        return apply(partial(functions.feed_forward, weights, training), x, *parameters)[0]

    def add_norm(
        self, x: paddle.Tensor, residual: paddle.Tensor, norm: paddle.nn.LayerNorm, dropout: Dropout
    ) -> paddle.Tensor:
        return apply(
            partial(functions.add_norm, norm._epsilon, dropout), x, residual, norm.weight, norm.bias
        )[0]

    def attend(
        self,
        query: paddle.Tensor,
        key: paddle.Tensor,
        value: paddle.Tensor,
        query_rows: Any,
        key_rows: Any,
        heads: int,
        dropout: Dropout,
    ) -> paddle.Tensor:
        return apply(partial(functions.attend, query_rows, key_rows, heads, dropout), query, key, value)[0]

    def lstm(
        self, rows: np.ndarray, starts: np.ndarray, entering: paddle.Tensor, loop: paddle.Tensor
    ) -> paddle.Tensor:
        return apply(partial(lstm.recur, rows, starts, FORGET_BIAS), entering, loop)[0]

    def norm(self, gradients: list[paddle.Tensor]) -> paddle.Tensor:
        total = 0.0
        for gradient in gradients:
            values = view(gradient).reshape(-1)
            kernels.sum_squares(values, sums := np.empty(-(-len(values) // kernels.CHUNK)))
            total += sums.sum()
        return paddle.full([], total**0.5)

    def adamw(
        self, weight: paddle.Tensor, mean: paddle.Tensor, square: paddle.Tensor, decay: float, step: AdamStep
    ) -> None:
        correction = (1 - BETA2**step.number) ** 0.5
        lr, factor = view(step.lr)[0], view(step.gradient_factor)
        step_size = lr * correction / (1 - BETA1**step.number)
        rates = [factor, BETA1, BETA2, EPSILON * correction, step_size, 1 - lr * decay]
        flat = [view(tensor).reshape(-1) for tensor in (weight, weight.grad, mean, square)]
        kernels.adamw(*flat, self._halves.get(weight.name, NO_COPY).reshape(-1), np.array(rates, np.float32))


def agrees_with_plain() -> bool:
    """Whether both of oneDNN's products, as called from here, give what Paddle's own give."""
    values = np.random.default_rng(0).standard_normal((4, 32, 32), np.float32)
    results = []
    for ops in (PlainOps(), TunedOps()):
        with ops.session(), paddle.no_grad():
            fill = paddle.ParamAttr(initializer=paddle.nn.initializer.Assign(values[0] / 8))
            x, key, value = map(paddle.to_tensor, values[1:])
            (query,), rows = ops.linear(x, paddle.nn.Linear(32, 32, fill)), ops.rows(np.array([0, 5, 32]))
            results.append(ops.attend(query, key, value, rows, rows, 2, Dropout()).numpy())
    return np.allclose(results[0], results[1], atol=0.02)
