"""Paddle's and PyTorch's pickled weights, read without either library and without running their code.

Every name that such a file may import is answered with a stand-in that only records data. Even NumPy's
own constructors are kept out, since they can be made to treat bytes as pointers.
"""

import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from medcls.models.backbones.stored import Stored

TORCH_MAGIC = 0x1950A86A20F9469CFC6C
TORCH_TYPES = {
    "Double": "<f8",
    "Float": "<f4",
    "Half": "<f2",
    "BFloat16": "<u2",  # as Paddle stores it
    "Long": "<i8",
    "Int": "<i4",
    "Short": "<i2",
    "Char": "i1",
    "Byte": "u1",
    "Bool": "?",
}


class _Record:
    """Keeps the arguments and the state that a pickle would have built an object from."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Array(_Record):
    """A NumPy array."""

    def stored(self) -> Stored:
        _, shape, dtype, fortran, data = self.state
        dtype = np.dtype(dtype.state[1] + dtype.arguments[0])
        data = data.encode("latin1") if isinstance(data, str) else data  # protocol 2 has no bytes
        return Stored(shape, lambda: np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C"))


class _Tensor(_Record):
    """A PyTorch tensor: a strided view of a storage that lies elsewhere in the file."""

    def stored(self, read_storage: Callable[[str], bytes]) -> Stored:
        (dtype, key), offset, shape, strides = self.arguments[:4]

        def read() -> np.ndarray:
            values = np.frombuffer(read_storage(key), dtype)
            # NumPy's own check passes an empty buffer, and strides that overflow.
            last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
            if min(offset, *shape, *strides, 0) < 0 or last >= len(values):
                raise ValueError("a tensor reaches outside its storage")
            steps = [stride * values.itemsize for stride in strides]
            return np.ndarray(shape, values.dtype, values, offset * values.itemsize, steps)

        return Stored(tuple(shape), read)


def _first(value: Any, *_: Any) -> Any:
    return value


STAND_INS = {
    "collections.OrderedDict": OrderedDict,
    "builtins.tuple": _first,
    "__builtin__.tuple": _first,
    "_codecs.encode": _first,
    "numpy.dtype": _Record,
    "numpy.ndarray": None,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy._core.multiarray._reconstruct": _Array,
    "torch._utils._rebuild_tensor": _Tensor,
    "torch._utils._rebuild_tensor_v2": _Tensor,
    "torch._utils._rebuild_parameter": _first,
    **{f"torch.{name}Storage": dtype for name, dtype in TORCH_TYPES.items()},
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")  # Python 2 wrote bytes as strings
        self.item_sizes: dict[str, int] = {}

    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in STAND_INS:
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and weights may hold only tensors")
        return STAND_INS[f"{module}.{name}"]

    def persistent_load(self, pid: Any) -> tuple[str, str]:
        _, dtype, key, _device, _count, *view = pid
        if any(view):
            raise pickle.UnpicklingError("it uses the storage views of PyTorch before 0.4")
        self.item_sizes[key] = np.dtype(dtype).itemsize
        return dtype, key


def read_paddle(path: Path) -> dict[str, Stored]:
    """Read a state dictionary written by `paddle.save`. The format has to be read whole."""
    with path.open("rb") as file:
        state = _Unpickler(file).load()
    # Some versions save a tensor as a pair of its internal name and its values.
    values = {name: value[-1] if isinstance(value, tuple) else value for name, value in state.items()}
    return {name: value.stored() for name, value in values.items() if isinstance(value, _Array)}


def read_torch(path: Path) -> dict[str, Stored]:
    """List a state dictionary written by `torch.save`, in the zip format or the one before it."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    state, read_storage = _open_zip(path) if is_zip else _open_stream(path)
    return {name: value.stored(read_storage) for name, value in state.items() if isinstance(value, _Tensor)}


def _open_zip(path: Path) -> tuple[Any, Callable[[str], bytes]]:
    def read(member: str) -> bytes:
        with zipfile.ZipFile(path) as archive:
            return archive.read(member)

    with zipfile.ZipFile(path) as archive:
        root = archive.namelist()[0].partition("/")[0]
        with archive.open(f"{root}/data.pkl") as file:
            return _Unpickler(file).load(), lambda key: read(f"{root}/data/{key}")


def _open_stream(path: Path) -> tuple[Any, Callable[[str], bytes]]:
    """Five pickles (magic, version, platform, tensors, storage keys), then each storage after its length."""
    spans = {}
    with path.open("rb") as file:
        magic, _version, _platform = (_Unpickler(file).load() for _ in range(3))
        if magic != TORCH_MAGIC:
            raise pickle.UnpicklingError("torch.save did not write it")
        unpickler = _Unpickler(file)
        state = unpickler.load()
        for key in _Unpickler(file).load():
            size = int.from_bytes(file.read(8), "little") * unpickler.item_sizes[key]
            spans[key] = file.tell(), size
            if file.seek(size, 1) > path.stat().st_size:
                raise EOFError("it ends too soon")

    def read(key: str) -> bytes:
        start, size = spans[key]
        with path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    return state, read
