"""Paddle's AdamW over flat buffers: a step is a few operations, however many weights there are."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from medcls.compute.framework import paddle

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
ALIGNMENT = 64  # values; a card's fast kernels need each weight to start on such a boundary
Named = dict[str, paddle.Tensor]


def to_array(weight: paddle.Tensor) -> np.ndarray:
    """A weight's or a moment's values. For a view, `numpy` alone would copy and keep the whole buffer."""
    return weight.detach().clone().numpy()


class AdamStep(NamedTuple):
    lr: Any  # as a tensor [1]
    number: int  # from 1
    gradient_factor: Any  # clipping and loss scale, as a tensor of one value


class AdamW(Protocol):
    """Updates some weights that decay alike. The moments have the weights' names and shapes."""

    means: Named
    squares: Named

    def gradients(self) -> list[paddle.Tensor]:
        """Call after a step's last backward pass. `update` sees what is changed in them."""

    def update(self, step: AdamStep) -> None:
        """Change the weights and the moments in place, and clear the gradients."""


class FlatAdamW:
    """The weights become views of one buffer, which Paddle's optimizer takes for its only parameter."""

    @paddle.no_grad()
    def __init__(self, weights: Named, decay: float, may_overflow: bool) -> None:
        self._weights, self._may_overflow, self._gradient = weights, may_overflow, None
        gaps = (-math.prod(weight.shape) % ALIGNMENT for weight in weights.values())
        self._gaps = [[paddle.zeros([gap])] if gap else [] for gap in gaps]
        values = self._join(list(weights.values()))
        self._flat = paddle.create_parameter(values.shape, "float32", is_bias=True)  # draws no random numbers
        self._flat.set_value(values)
        for name, view in self._views(self._flat).items():
            view._share_buffer_to(weights[name])

        self._optimizer = paddle.optimizer.AdamW(0.0, BETA1, BETA2, EPSILON, [self._flat], float(decay))
        # A step that changes nothing, and makes the state.
        self._optimizer.apply_gradients([(self._flat, values.zero_())])
        state = self._optimizer.state_dict()
        means, squares, *self._powers = (
            next(state[name] for name in state if part in name)
            for part in ("moment1", "moment2", "beta1_pow", "beta2_pow")
        )
        self.means, self.squares = self._views(means), self._views(squares)

    def _join(self, tensors: list[paddle.Tensor]) -> paddle.Tensor:
        pairs = zip(tensors, self._gaps, strict=True)
        return paddle.concat([part for x, gap in pairs for part in (x if x.ndim == 1 else x.flatten(), *gap)])

    def _views(self, flat: paddle.Tensor) -> Named:
        views, start = {}, 0
        for name, weight in self._weights.items():
            size = math.prod(weight.shape)
            views[name] = flat._slice(start, start + size).reshape_(weight.shape)
            start += size + -size % ALIGNMENT
        return views

    @paddle.no_grad()
    def gradients(self) -> list[paddle.Tensor]:
        # Joined afterwards, in one operation. Accumulating into views would take one for each weight.
        if self._gradient is None:
            self._gradient = self._join([weight.grad for weight in self._weights.values()])
            for weight in self._weights.values():
                weight.clear_gradient(False)
        return [self._gradient]

    def update(self, step: AdamStep) -> None:
        (gradient,), self._gradient = self.gradients(), None
        gradient.multiply_(step.gradient_factor)
        if self._may_overflow:  # an overflowed step has factor 0, and inf × 0 is NaN
            gradient.masked_fill_(gradient.isnan(), 0)
        for power, beta in zip(self._powers, (BETA1, BETA2), strict=True):
            power.fill_(beta**step.number)  # so that a checkpoint need not hold them
        self._flat.optimize_attr["learning_rate"] = step.lr  # `set_lr` would read it back from the card
        self._optimizer.apply_gradients([(self._flat, gradient)])
