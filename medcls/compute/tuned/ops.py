"""`PlainOps` with each costly operation replaced by a fused one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

from medcls.compute.adamw import AdamW, Named
from medcls.compute.framework import in_fork, paddle, whole_machine
from medcls.compute.plain import FORGET_BIAS, Dropout, PlainOps
from medcls.compute.tuned import functions, kernels, lstm
from medcls.compute.tuned.adamw import FusedAdamW
from medcls.compute.tuned.functions import apply
from medcls.compute.tuned.memory import BF16, view
from medcls.errors import MedclsError
from medcls.inference.cores import thread_count

Method = TypeVar("Method", bound=Callable[..., Any])


def _or_plain(fused: Method) -> Method:
    """Give way to plain Paddle where the kernels cannot run: in a fork, and while a program is traced."""
    plain = getattr(PlainOps, fused.__name__)

    def method(*arguments: Any, **options: Any) -> Any:
        return (fused if paddle.in_dynamic_mode() and not in_fork() else plain)(*arguments, **options)

    return cast(Method, method)


class TunedOps(PlainOps):
    """`precision` is that of the products' operands, fp32 or bf16. All else is fp32 either way."""

    def __init__(self, precision: str) -> None:
        super().__init__("cpu", precision)
        self._dtype = BF16 if precision == "bf16" else np.float32
        self._halves: dict[str, np.ndarray] = {}  # bf16 weights by name

    @contextmanager
    def _resources(self) -> Iterator[None]:
        if in_fork() and self.precision == "bf16":  # plain Paddle cannot read weights kept in bf16 alone
            raise MedclsError(
                "A bf16 model cannot be used in a fork of the process that made it. Load it in the fork, use "
                'multiprocessing\'s "spawn" start method, or set precision="fp32".'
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
        if self.precision == "fp32":
            weight.set_value(value)
        else:  # fp32 is never kept
            self._halves[weight.name] = functions.operand(np.array(value, np.float32), BF16)

    def _operand(self, weight: paddle.Tensor) -> np.ndarray:
        if self.precision == "fp32":
            return view(weight)
        if weight.name not in self._halves:
            self._halves[weight.name] = functions.operand(view(weight), BF16)
        return self._halves[weight.name]

    def _unpack(self, *layers: paddle.nn.Linear) -> tuple[list[np.ndarray], list[paddle.Tensor]]:
        parameters = [parameter for layer in layers for parameter in (layer.weight, layer.bias)]
        return [self._operand(layer.weight) for layer in layers], parameters

    @_or_plain
    def rows(self, starts: np.ndarray) -> Any:
        return starts

    @_or_plain
    def linear(self, x: paddle.Tensor, *layers: paddle.nn.Linear) -> list[paddle.Tensor]:
        weights, parameters = self._unpack(*layers)
        return apply(partial(functions.linear, weights, x.stop_gradient), x, *parameters)

    @_or_plain
    def feed_forward(self, x: paddle.Tensor, up: paddle.nn.Linear, down: paddle.nn.Linear) -> paddle.Tensor:
        weights, parameters = self._unpack(up, down)
        training = functions.needs_gradient(x, *parameters)
        return apply(partial(functions.feed_forward, weights, training), x, *parameters)[0]

    @_or_plain
    def add_norm(
        self, x: paddle.Tensor, residual: paddle.Tensor, norm: paddle.nn.LayerNorm, dropout: Dropout
    ) -> paddle.Tensor:
        return apply(
            partial(functions.add_norm, norm._epsilon, dropout), x, residual, norm.weight, norm.bias
        )[0]

    @_or_plain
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

    @_or_plain
    def lstm(
        self, rows: np.ndarray, starts: np.ndarray, entering: paddle.Tensor, loop: paddle.Tensor
    ) -> paddle.Tensor:
        return apply(partial(lstm.recur, self._dtype, rows, starts, FORGET_BIAS), entering, loop)[0]

    @_or_plain
    def norm(self, gradients: list[paddle.Tensor]) -> paddle.Tensor:
        total = 0.0
        for gradient in gradients:
            values = view(gradient).reshape(-1)
            kernels.sum_squares(values, sums := np.empty(-(-len(values) // kernels.CHUNK)))
            total += sums.sum()
        return paddle.full([], total**0.5)

    @_or_plain
    def adamw(self, weights: Named, decay: float) -> AdamW:
        return FusedAdamW(weights, decay, self._halves)

    def weights_updated(self) -> None:
        """`FusedAdamW` has kept the bf16 copies current."""
