"""Arrays and tensors over the same memory, so that kernels read and write tensors with no copy."""

import math

import numpy as np
from numpy.typing import DTypeLike

from medcls.compute.framework import paddle

CACHE_LINE = 64
BF16 = np.uint16  # NumPy has no such type, so arrays hold its bits
_CPU, _Tensor = paddle.CPUPlace(), paddle.base.core.eager.Tensor


class _Owner:
    """An array's base, which keeps the tensor alive for as long as the array is."""

    def __init__(self, tensor: paddle.Tensor) -> None:
        if tensor.dtype != paddle.float32:
            raise TypeError(f"the tuned kernels take float32, not {tensor.dtype}")
        self.tensor = tensor
        data = tensor.data_ptr(), False
        self.__array_interface__ = {
            "shape": tuple(tensor.shape),
            "typestr": "<f4",
            "data": data,
            "version": 3,
        }


def view(tensor: paddle.Tensor) -> np.ndarray:
    if not tensor._is_initialized():  # a weight that is kept in bf16 alone
        return floats(0)
    return np.asarray(_Owner(tensor if tensor.is_contiguous() else tensor.contiguous()))


def tensor_of(array: np.ndarray) -> paddle.Tensor:
    return _Tensor(array, _CPU, False, True)  # not persistable; zero-copy


def floats(*shape: int) -> np.ndarray:
    return empty(np.float32, *shape)


def empty(dtype: DTypeLike, *shape: int) -> np.ndarray:
    """Aligned by hand: Paddle's aligned blocks cannot reuse one another's freed space, so its heap grows."""
    block = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, block, -block.ctypes.data % CACHE_LINE)
