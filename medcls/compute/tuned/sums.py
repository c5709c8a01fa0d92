"""Sums in vector code and in a fixed order. The compiler would give one or the other."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import ndarray as Array

from medcls.compute.tuned.scalars import inline

LANES = 16


@intrinsic
def _sum_of_blocks(typing: Any, blocks: Any, factors: Any) -> Any:
    """The sum of the product of the arrays `factors`, over their first `blocks` × LANES values."""
    vector = ir.VectorType(ir.FloatType(), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = zip(factors, cgutils.unpack_tuple(builder, arguments[1]), strict=True)
        starts = [context.make_array(kind)(context, builder, array).data for kind, array in arrays]
        running = cgutils.alloca_once(builder, vector, zfill=True)
        with cgutils.for_range(builder, arguments[0]) as block:
            product = vector([1.0] * LANES)
            for start in starts:
                address = builder.gep(builder.bitcast(start, vector.as_pointer()), [block.index])
                product = builder.fmul(product, builder.load(address, align=4))
            builder.store(builder.fadd(builder.load(running), product), running)
        lanes = [builder.extract_element(builder.load(running), ir.IntType(32)(i)) for i in range(LANES)]
        while half := len(lanes) // 2:
            lanes = list(map(builder.fadd, lanes[:half], lanes[half:]))
        return lanes[0]

    if all(factor.dtype == types.float32 and factor.layout == "C" for factor in factors):
        return types.float32(types.intp, factors), generate
    return None


@inline
def total(x: Array) -> Any:
    result = _sum_of_blocks(len(x) // LANES, (x,))
    for i in range(len(x) // LANES * LANES, len(x)):
        result += x[i]
    return result


@inline
def dot(x: Array, y: Array) -> Any:
    result = _sum_of_blocks(len(x) // LANES, (x, y))
    for i in range(len(x) // LANES * LANES, len(x)):
        result += x[i] * y[i]
    return result
