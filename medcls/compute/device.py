"""Chooses the device, the precision and the kernels."""

import logging
import os
from functools import cache
from importlib import import_module

from medcls.collector import no_collections
from medcls.compute.builds import check_card, install_gpu_build
from medcls.compute.check import agrees_with_plain
from medcls.compute.framework import in_fork, paddle, processor_flags
from medcls.compute.gpu import GpuOps
from medcls.compute.plain import PlainOps
from medcls.errors import MedclsError
from medcls.workers import installed_gpus, visible_gpus

logger = logging.getLogger(__name__)

KERNELS = "plain", "mkl", "onednn", "scipy"  # plain Paddle, or the tuned path over that library's products
KERNELS_OFF = "The fused kernels are off (%s); using plain Paddle, which is slower."


def choose_ops(
    device: str = "auto", precision: str = "auto", *, tuned: bool = True, trains: bool = True
) -> PlainOps:
    """The fastest way to compute on this machine; with `precision="fp32"`, the fastest in full precision.

    `tuned=False`, like MEDCLS_KERNELS=plain in the environment, keeps to plain Paddle. `trains=False`
    promises to take no gradient, so the backward kernels are neither compiled nor checked.
    """
    if device not in ("auto", "cpu", "gpu") or precision not in ("auto", "fp32"):
        raise MedclsError(
            f"device is auto, cpu or gpu and precision is auto or fp32, not {device}, {precision}."
        )
    if (kernels := os.environ.get("MEDCLS_KERNELS")) and kernels not in KERNELS:
        raise MedclsError(f"MEDCLS_KERNELS is {kernels!r}. Unset it, or choose from {', '.join(KERNELS)}.")
    tuned = tuned and kernels != "plain"
    if device != "cpu" and paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count():
        card = int(os.environ.get("FLAGS_selected_gpus", "0").split(",")[0])  # noqa: SIM112  the launcher's
        capability = paddle.device.cuda.get_device_capability(card)
        check_card(capability, paddle.version.cuda_archs())
        choice = f"gpu:{card}", half_precision(capability) if precision == "auto" else precision
        return GpuOps(*choice) if tuned and _agrees(GpuOps, trains, *choice) else PlainOps(*choice)
    if device == "gpu":
        raise MedclsError(f"Paddle sees no GPU. If this machine has an NVIDIA card, {install_gpu_build()}.")
    if device == "auto" and not paddle.is_compiled_with_cuda() and installed_gpus() and visible_gpus():
        logger.warning(
            "There is an NVIDIA card, but this is Paddle's CPU build. To use it, %s.", install_gpu_build()
        )
    if tuned and not in_fork() and _tuned_kernels_work():
        from medcls.compute.tuned.libraries import LIBRARY
        from medcls.compute.tuned.ops import TunedOps

        has_bf16 = LIBRARY == "onednn" and "avx512_bf16" in processor_flags()
        if _agrees(TunedOps, trains, wanted := "bf16" if precision == "auto" and has_bf16 else "fp32"):
            return TunedOps(wanted)
    return PlainOps()


def half_precision(capability: tuple[int, int]) -> str:
    """bf16 from Ampere on; fp16 on Volta and Turing, where asking for bf16 would switch autocast off."""
    return "bf16" if capability[0] >= 8 else "fp16" if capability[0] == 7 else "fp32"


@cache
@no_collections()
def _tuned_kernels_work() -> bool:
    try:
        import_module("medcls.compute.tuned.ops")
    except (ImportError, OSError, AttributeError, RuntimeError) as error:  # no Numba, library or cache folder
        logger.warning(KERNELS_OFF, error)
        return False
    return True


@cache
@no_collections()  # Numba imports most of itself at the first call of a kernel
def _agrees(kind: type[PlainOps], trains: bool, *arguments: str) -> bool:
    try:
        if agrees_with_plain(kind(*arguments), trains):
            return True
        cause = "they disagree with Paddle's"
    except Exception as error:  # Paddle and Numba have many ways to say that a kernel is missing
        cause = str(error)
    logger.warning(KERNELS_OFF, cause)
    return False
