"""NumPy views of Paddle's memory, so that kernels read and write tensors with no copy."""

from typing import Any

import numpy as np

from medcls.compute.framework import paddle


class _Owner:
    """An array's base, which keeps the tensor alive for as long as the array is."""

    def __init__(self, tensor: paddle.Tensor) -> None:
        self.tensor = tensor
        kind = {paddle.float32: "<f4", paddle.bfloat16: "<u2"}[tensor.dtype]
        self.__array_interface__ = {
            "shape": tuple(tensor.shape),
            "typestr": kind,
            "data": (tensor.data_ptr(), False),
            "version": 3,
        }


def view(tensor: paddle.Tensor) -> np.ndarray:
    if not tensor._is_initialized():  # a weight that is kept in bf16 alone
        return np.empty(0, np.float32)
    return np.asarray(_Owner(tensor if tensor.is_contiguous() else tensor.contiguous()))


def tensor_of(array: Any) -> paddle.Tensor:
    """The tensor behind an array from `floats`."""
    return array.base.tensor


def floats(*shape: int) -> np.ndarray:
    return view(paddle.empty(shape, paddle.float32))


def halves(*shape: int) -> np.ndarray:
    return view(paddle.empty(shape, paddle.bfloat16))
