"""Moving parameters between layers, arrays and safetensors files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from medcls.compute import paddle
from medcls.errors import MedclsError

FILE_NAME = "model.safetensors"


def unfilled() -> paddle.ParamAttr:
    """For a weight that is about to be loaded: drawing a hundred million random numbers takes seconds."""
    return paddle.ParamAttr(initializer=paddle.nn.initializer.Constant())


def fill(layer: paddle.nn.Layer, value_of: Callable[[str], np.ndarray]) -> None:
    """Set every parameter, one at a time."""
    for name, parameter in layer.named_parameters():
        parameter.set_value(value_of(name))


def save_weights(layer: paddle.nn.Layer, folder: Path) -> None:
    path = folder / FILE_NAME
    try:
        save_file({name: parameter.numpy() for name, parameter in layer.named_parameters()}, path)
    except SafetensorError as error:
        raise MedclsError(f"The model could not be written: {error}") from None
    path.chmod(folder.stat().st_mode & 0o666)  # safetensors writes files that only their owner can read


def load_weights(layer: paddle.nn.Layer, folder: Path) -> None:
    def read(name: str) -> np.ndarray:
        # Opened afresh each time: pages of an open file count as memory, doubling the model's.
        with safe_open(folder / FILE_NAME, "np") as file:
            return file.get_tensor(name)

    try:
        fill(layer, read)
    except (SafetensorError, AssertionError, ValueError) as error:  # Paddle asserts on a wrong shape
        raise MedclsError(f"{folder / FILE_NAME} is damaged ({error}). Copy the model again.") from None
