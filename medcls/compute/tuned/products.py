"""Matrix products, from Python and from inside the kernels."""

import ctypes
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba.core.typing.ctypes_utils import to_ctypes
from threadpoolctl import ThreadpoolController

from medcls.compute.tuned import libraries
from medcls.compute.tuned.libraries import LIBRARY, SIGNATURE
from medcls.compute.tuned.scalars import parallel

N, T = ord("N"), ord("T")  # a matrix as it is, or transposed

libraries.share_threads()
_fp32_product = libraries.fp32_product()
llvmlite.binding.add_symbol("medcls_sgemm", _fp32_product)
sgemm = numba.types.ExternalFunction("medcls_sgemm", SIGNATURE)  # for use inside kernels

# SciPy's BLAS has threads of its own, which would fight Numba's. So it gets one, and Numba's share the work.
_pools = ThreadpoolController().select(user_api="blas") if LIBRARY == "scipy" else None


def on_numbas_threads() -> AbstractContextManager[Any]:
    """Wraps a kernel that calls `sgemm`."""
    return _pools.limit(limits=1) if _pools else nullcontext()


@parallel
def _in_parts(
    parts: int, a_order: int, b_order: int, m: int, n: int, k: int, alpha: float,
    a: int, a_step: int, b: int, b_step: int, beta: float, c: int, c_step: int,
) -> None:  # fmt: skip
    for part in numba.prange(parts):
        start, stop = n * np.int64(part) // parts, n * (np.int64(part) + 1) // parts  # columns of b and c
        b_part, c_part = b + 4 * start * (1 if b_order == N else b_step), c + 4 * start
        sgemm(a_order, b_order, m, stop - start, k, alpha, a, a_step, b_part, b_step, beta, c_part, c_step)


def _shared_out(*arguments: float) -> None:
    with on_numbas_threads():
        _in_parts(numba.get_num_threads(), *arguments)


@cache
def _product(dtype: np.dtype) -> Any:
    if LIBRARY == "scipy":
        return _shared_out
    function = ctypes.CFUNCTYPE(ctypes.c_int, *map(to_ctypes, SIGNATURE.args))
    return function(_fp32_product if dtype == np.float32 else libraries.bf16_product())


def matmul(a: np.ndarray, b: np.ndarray, out: np.ndarray, add: bool = False) -> np.ndarray:
    """out = a @ b, or out += a @ b. a and b are both fp32 or both bf16, each contiguous or a transpose."""

    def layout(x: np.ndarray) -> tuple[int, int]:
        return (N, max(x.shape[1], 1)) if x.flags.c_contiguous else (T, x.shape[0])

    (a_order, a_step), (b_order, b_step), (m, k), n = layout(a), layout(b), a.shape, b.shape[1]
    operands = a.ctypes.data, a_step, b.ctypes.data, b_step
    if _product(a.dtype)(a_order, b_order, m, n, k, 1.0, *operands, float(add), out.ctypes.data, n):
        raise OSError(f"{LIBRARY} could not multiply {a.shape} by {b.shape}")
    return out
