"""Moving parameters between layers, arrays and safetensors files."""

import os
import re
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from medcls.compute import Ops, paddle, to_array
from medcls.errors import MedclsError

FILE_NAME = "model.safetensors"


class _Nothing(paddle.nn.initializer.Initializer):
    def __call__(self, parameter: paddle.Tensor, block: object = None) -> None:
        pass


def unfilled() -> paddle.ParamAttr:
    """For a weight that is about to be loaded: it takes no memory, and no seconds drawing random numbers."""
    return paddle.ParamAttr(initializer=_Nothing())


def save_weights(layer: paddle.nn.Layer, folder: Path) -> None:
    path = folder / FILE_NAME
    try:
        save_file({name: to_array(parameter) for name, parameter in layer.named_parameters()}, path)
    except SafetensorError as error:
        if not (code := re.search(r"os error (\d+)", str(error))):
            raise
        raise OSError(int(code[1]), os.strerror(int(code[1])), str(path)) from None
    path.chmod(folder.stat().st_mode & 0o666)  # safetensors writes files that only their owner can read


def load_weights(layer: paddle.nn.Layer, folder: Path, ops: Ops | None = None) -> None:
    """With `ops`, the weights of the encoder's products are set for inference alone."""
    path = folder / FILE_NAME
    try:
        for name, parameter in layer.named_parameters():
            # Opened afresh each time: pages of an open file count as memory, doubling the model's.
            with safe_open(path, "np") as file:
                value = file.get_tensor(name)
            if ops and ".encoder." in name and value.ndim == 2:
                ops.set_for_inference(parameter, value)
            else:
                parameter.set_value(value)
    except (SafetensorError, OSError, AssertionError, ValueError) as error:  # Paddle asserts on a wrong shape
        raise MedclsError(f"{path} is damaged ({error}). Copy the model again.") from None
