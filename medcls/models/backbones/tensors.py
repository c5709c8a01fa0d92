"""Opening a weights file of any format as named float32 tensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import ml_dtypes  # importing it also lets safetensors hand bfloat16 to NumPy
import numpy as np
from safetensors import safe_open

from medcls.errors import MedclsError
from medcls.models.backbones.folder import shards
from medcls.models.backbones.pickles import read_paddle, read_torch
from medcls.models.backbones.stored import Stored


def read_tensors(weights: Path) -> dict[str, Stored]:
    """List the tensors of a file, or of the files that an index names."""
    readers = {".safetensors": _read_safetensors, ".pdparams": read_paddle}
    tensors = {}
    for path in shards(weights):
        with _blaming(path):
            for name, stored in readers.get(path.suffix, read_torch)(path).items():
                tensors[name] = Stored(stored.shape, partial(_as_float32, path, stored))
    return tensors


def _read_safetensors(path: Path) -> dict[str, Stored]:
    def read(name: str) -> np.ndarray:
        # Opened anew each time: pages of a file that stays mapped count as the process's memory.
        with safe_open(path, "numpy") as file:
            return file.get_tensor(name)

    with safe_open(path, "numpy") as file:
        names = file.keys()
        return {name: Stored(tuple(file.get_slice(name).get_shape()), partial(read, name)) for name in names}


def _as_float32(path: Path, stored: Stored) -> np.ndarray:
    with _blaming(path):
        array = stored.read()
    if array.dtype == np.uint16:  # how Paddle saves bfloat16
        array = array.view(ml_dtypes.bfloat16)
    if array.dtype.kind != "f" and array.dtype != ml_dtypes.bfloat16:
        raise MedclsError(f"{path} holds {array.dtype} weights. Use the model as it was before quantisation.")
    return array.astype(np.float32, copy=False)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged pickle can raise nearly anything
        # Hugging Face's cache holds links, and would only link the damaged file again.
        target = path.resolve() if path.is_symlink() else "it"
        raise MedclsError(
            f"{path} cannot be read as weights ({error}). If it was cut short or is a Git LFS pointer, "
            f"delete {target} and download it again."
        ) from error
