"""AdamW in one pass over each weight. Paddle's takes several, and leaves the bf16 copies behind."""

import numpy as np

from medcls.compute.adamw import BETA1, BETA2, EPSILON, AdamStep, Named
from medcls.compute.framework import paddle
from medcls.compute.tuned import kernels
from medcls.compute.tuned.memory import BF16, view

NO_COPY = np.empty(0, BF16)


class FusedAdamW:
    def __init__(self, weights: Named, decay: float, halves: dict[str, np.ndarray]) -> None:
        self._weights, self._decay, self._halves = weights, decay, halves
        self.means = {name: paddle.zeros_like(weight) for name, weight in weights.items()}
        self.squares = {name: paddle.zeros_like(weight) for name, weight in weights.items()}

    def gradients(self) -> list[paddle.Tensor]:
        return [weight.grad for weight in self._weights.values()]

    def update(self, step: AdamStep) -> None:
        correction = (1 - BETA2**step.number) ** 0.5
        lr, factor = view(step.lr)[0], view(step.gradient_factor)
        step_size = lr * correction / (1 - BETA1**step.number)
        rates = np.array(
            [factor, BETA1, BETA2, EPSILON * correction, step_size, 1 - lr * self._decay], np.float32
        )
        for name, weight in self._weights.items():
            flat = [view(x).reshape(-1) for x in (weight, weight.grad, self.means[name], self.squares[name])]
            kernels.adamw(*flat, self._halves.get(weight.name, NO_COPY).reshape(-1), rates)
            weight.clear_gradient(False)
