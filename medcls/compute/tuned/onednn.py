"""Matrix products from the oneDNN inside Paddle's wheel, which eager Paddle does not use for bf16."""

import ctypes
from pathlib import Path

import llvmlite.binding
import numba
import numpy as np
from numba import types

from medcls.compute.framework import paddle
from medcls.compute.tuned.memory import BF16

_LIBRARIES = Path(paddle.__file__).parent / "libs"
_library = ctypes.CDLL(str(_LIBRARIES / "libdnnl.so.3"))

# oneDNN's GEMM calls compile nothing per shape, so token counts need no rounding.
_size, _address, _float = ctypes.c_int64, ctypes.c_void_p, ctypes.c_float
_operand = _address, _size  # a matrix, and the step between its rows
_signature = ctypes.CFUNCTYPE(
    ctypes.c_int, *[ctypes.c_char] * 2, *[_size] * 3, _float, *_operand * 2, _float, *_operand
)
_gemms = {
    np.dtype(np.float32): _signature(("dnnl_sgemm", _library)),
    np.dtype(BF16): _signature(("dnnl_gemm_bf16bf16f32", _library)),
}

# The fp32 product, for use inside Numba kernels: (N|T, N|T, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc).
llvmlite.binding.add_symbol("dnnl_sgemm", ctypes.cast(_library.dnnl_sgemm, _address).value)
_matrix = (types.uintp, types.int64)
sgemm = types.ExternalFunction(
    "dnnl_sgemm",
    types.int32(*[types.int8] * 2, *[types.int64] * 3, types.float32, *_matrix * 2, types.float32, *_matrix),
)


def _share_threads() -> None:
    """Start Numba on oneDNN's OpenMP runtime: two pools would spin against each other on the same cores."""
    ctypes.CDLL(str(_LIBRARIES / "libiomp5.so"), ctypes.RTLD_GLOBAL)
    priority = numba.config.THREADING_LAYER_PRIORITY
    numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
    numba.get_num_threads()
    numba.config.THREADING_LAYER_PRIORITY = priority


_share_threads()


def matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray, add: bool = False) -> np.ndarray:
    """out = a @ b, or out += a @ b. a and b are both fp32 or both bf16, each contiguous or a transpose."""

    def layout(x: np.ndarray) -> tuple[bytes, int]:
        return (b"N", x.shape[1]) if x.flags.c_contiguous else (b"T", x.shape[0])

    (a_order, a_step), (b_order, b_step), (m, k), n = layout(a), layout(b), a.shape, b.shape[1]
    a_data, b_data, gemm = a.ctypes.data, b.ctypes.data, _gemms[a.dtype]
    if gemm(a_order, b_order, m, n, k, 1.0, a_data, a_step, b_data, b_step, add, out.ctypes.data, n):
        raise OSError(f"oneDNN could not multiply {a.shape} by {b.shape}")
    return out
