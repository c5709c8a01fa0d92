"""What the training loop needs from a model and its data."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from medcls.compute import paddle
from medcls.inference import Model
from medcls.prompts.packing import offsets


class Task(Protocol):
    model: Model  # it scores with the weights as they are being trained
    network: paddle.nn.Layer

    def __len__(self) -> int:
        """The number of examples in an epoch."""

    def examples(self, indices: np.ndarray, noise: np.random.Generator) -> tuple[list[Any], int]:
        """These examples, augmented, and the number of labels in them."""

    def upload(self, examples: Sequence[Any]) -> Any:
        """One batch, on the device."""

    def loss(self, batch: Any, noise: np.random.Generator) -> paddle.Tensor:
        """Summed over the batch's labels."""

    def finish(self) -> None:
        """Drop whatever only training needed, leaving `model` ready to save."""


def with_a_label(spans: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The indices of those `spans` [n, 2] of segments that hold more than context."""
    labelled_before = offsets(labelled)[spans]
    return np.flatnonzero(labelled_before[:, 0] < labelled_before[:, 1])
