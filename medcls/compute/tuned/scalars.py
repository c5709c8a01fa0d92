"""Branch-free scalar functions, which the compiler turns into vector code inside the kernels' loops."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload

f32, u32 = np.float32, np.uint32
# Not all of `fastmath`, which lets the compiler reorder sums. Numba caches a copy that is optimised once more
# than the one it first runs, so the first run after installing would round differently from later ones.
OPTIONS = {"fastmath": {"contract", "nnan", "ninf", "nsz"}, "error_model": "numpy"}
inline = njit(**OPTIONS, forceinline=True)
parallel = njit(**OPTIONS, cache=True, parallel=True, nogil=True)


@inline
def to_bf16(x: Any) -> Any:
    """The upper half of a float32's bits, rounded to nearest even."""
    bits = f32(x).view(np.uint32)
    return np.uint16(u32(bits + u32(0x7FFF) + ((bits >> u32(16)) & u32(1))) >> u32(16))


@inline
def from_bf16(half: Any) -> Any:
    return u32(u32(half) << u32(16)).view(np.float32)


def stored(x: Any, array: np.ndarray) -> Any:
    """A float32 as an element of `array`, which holds fp32 or bf16. For use inside kernels."""


def loaded(element: Any) -> Any:
    """The float32 that `stored` made this of."""


@overload(stored)
def _stored(x, array):  # type: ignore[no-untyped-def]  # Numba wants the signature of what is returned
    return (lambda x, array: to_bf16(x)) if array.dtype == types.uint16 else lambda x, array: x


@overload(loaded)
def _loaded(element):  # type: ignore[no-untyped-def]
    return (lambda element: from_bf16(element)) if element == types.uint16 else lambda element: element


@inline
def exp(x: Any) -> Any:
    """e^x for x ≤ 0, to 4e-6; never so small that later products turn denormal."""
    power = max(x, f32(-50)) * f32(1.442695041)
    whole = np.rint(power)
    r = (power - whole) * f32(0.693147181)
    series = f32(1) + r * (
        f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120))))
    )
    return series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)


@inline
def gelu(x: Any) -> tuple[Any, Any]:
    """The exact GELU and its slope; the normal tail is Abramowitz and Stegun's 26.2.17."""
    t = f32(1) / (f32(1) + f32(0.2316419) * abs(x))
    density = f32(0.39894228) * exp(f32(-0.5) * x * x)
    series = f32(1.781477937) + t * (f32(-1.821255978) + t * f32(1.330274429))
    tail = density * t * (f32(0.319381530) + t * (f32(-0.356563782) + t * series))
    below = f32(1) - tail if x > f32(0) else tail
    return x * below, below + x * density


@inline
def dropout_factor(key: Any, index: Any, rate: Any) -> Any:
    """0 or 1 / (1 - rate), from a hash of the position, so that the backward pass can redraw the mask."""
    bits = u32(u32(key) + u32(index) * u32(0x9E3779B1))
    bits = u32((bits ^ (bits >> u32(16))) * u32(0x85EBCA6B))
    bits = u32((bits ^ (bits >> u32(13))) * u32(0xC2B2AE35))
    return f32(1) / (f32(1) - rate) if bits >= u32(rate * f32(2.0**32)) else f32(0)


@inline
def row_key(key: Any, row: Any) -> Any:
    """A dropout key for one row, unrelated to its neighbours' keys."""
    bits = u32(u32(key) ^ u32(u32(row) * u32(0x27D4EB2F)))
    return u32((bits ^ (bits >> u32(15))) * u32(0x2C1B3C6D))
