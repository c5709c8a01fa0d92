import ml_dtypes
import numpy as np
import pytest

from medcls.compute import Ops, choose_ops, paddle
from medcls.compute.framework import processor_flags, whole_machine
from medcls.compute.gpu import GpuOps


def bf16_by_numpy(a, b, out, add=False):
    product = np.matmul(*(x.view(ml_dtypes.bfloat16).astype(np.float32) for x in (a, b)))
    out[: len(a)] = out[: len(a)] + product if add else product
    return out


@pytest.fixture(autouse=True)
def default_kernels(monkeypatch):
    monkeypatch.delenv("MEDCLS_KERNELS", raising=False)


@pytest.fixture
def tuned():
    """The tuned path in fp32."""
    ops = choose_ops("cpu", "fp32")
    assert type(ops).__name__ == "TunedOps"
    return ops


@pytest.fixture
def bf16(tuned, monkeypatch):
    """The tuned path in bf16. On a processor that has no such product, NumPy stands in for it."""
    if "avx512_bf16" not in processor_flags():
        for module in ("functions", "lstm"):
            monkeypatch.setattr(f"medcls.compute.tuned.{module}.matmul", bf16_by_numpy)
    return type(tuned)("bf16")


@pytest.fixture
def gpu():
    """A card's operations on the CPU. That has no half-precision products, so their casts are to float64."""
    ops = GpuOps("cpu", "fp32")
    ops.dtype = paddle.float64
    ops._resources = lambda: whole_machine(gpu=True)  # a card's flags, under which slices are views
    return ops


@pytest.fixture(params=["plain", "tuned", "bf16", "gpu"])
def ops(request):
    return Ops() if request.param == "plain" else request.getfixturevalue(request.param)
