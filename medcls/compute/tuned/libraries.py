"""Finds the libraries that multiply matrices, and gives them all the signature of oneDNN's `dnnl_sgemm`:

(N|T, N|T, m, n, k, alpha, a, a's row step, b, b's row step, beta, c, c's row step) → 0 for success.
"""

import ctypes
import os
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from medcls.compute.framework import paddle, processor_flags

_FOLDER = Path(paddle.__file__).parent / "libs"
_FILES = {"onednn": "libdnnl.so.3", "mkl": "libmklml_intel.so"}  # in Paddle's wheel for Linux on x86

_matrix = types.uintp, types.int64
SIGNATURE = types.int32(
    *[types.int8] * 2, *[types.int64] * 3, types.float32, *_matrix * 2, types.float32, *_matrix
)


def _choose() -> str:
    """On AVX2, oneDNN runs some common shapes at half of MKL's speed. On AMD, only oneDNN uses AVX-512."""
    if (asked := os.environ.get("MEDCLS_KERNELS", "")) in (*_FILES, "scipy"):
        return asked
    fastest = "onednn" if "avx512f" in processor_flags() else "mkl"
    return fastest if (_FOLDER / _FILES[fastest]).exists() else "scipy"


LIBRARY = _choose()


def _address(library: str, function: str) -> int:
    found = getattr(ctypes.CDLL(str(_FOLDER / _FILES[library])), function)
    return ctypes.cast(found, ctypes.c_void_p).value or 0


def bf16_product() -> int:
    # oneDNN's GEMM calls compile nothing per shape, so token counts need no rounding.
    return _address("onednn", "dnnl_gemm_bf16bf16f32")


def fp32_product() -> int:
    if LIBRARY == "onednn":
        return _address(LIBRARY, "dnnl_sgemm")
    scipys = "scipy.linalg.cython_blas", "sgemm"
    fortran = _address(LIBRARY, "sgemm") if LIBRARY == "mkl" else get_cython_function_address(*scipys)
    llvmlite.binding.add_symbol("medcls_fortran_sgemm", fortran)
    return numba.cfunc(SIGNATURE, cache=True)(_through_fortran).address


_fortran_sgemm = types.ExternalFunction("medcls_fortran_sgemm", types.void(*[types.uintp] * 13))


@intrinsic
def _at(typing: Any, number: Any) -> Any:
    """The address of a number, which is how Fortran takes one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(cgutils.alloca_once_value(builder, arguments[0]), cgutils.intp_t)

    return types.uintp(number), generate


def _through_fortran(
    a_order: int, b_order: int, m: int, n: int, k: int, alpha: float,
    a: int, a_step: int, b: int, b_step: int, beta: float, c: int, c_step: int,
) -> int:  # fmt: skip
    """Fortran's matrices lie column by column, so it is asked for the transpose: cᵀ = bᵀ aᵀ."""
    i32 = np.int32
    _fortran_sgemm(
        _at(b_order), _at(a_order), _at(i32(n)), _at(i32(m)), _at(i32(k)), _at(alpha),
        b, _at(i32(b_step)), a, _at(i32(a_step)), _at(beta), c, _at(i32(c_step)),
    )  # fmt: skip
    return 0


def share_threads() -> None:
    """Start Numba on the OpenMP runtime of Paddle's libraries: two pools would spin against each other."""
    if LIBRARY != "scipy":
        ctypes.CDLL(str(_FOLDER / "libiomp5.so"), ctypes.RTLD_GLOBAL)
        priority = numba.config.THREADING_LAYER_PRIORITY
        numba.config.THREADING_LAYER_PRIORITY = ["omp", "tbb", "workqueue"]
        numba.get_num_threads()
        numba.config.THREADING_LAYER_PRIORITY = priority
