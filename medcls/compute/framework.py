"""Imports Paddle quietly, and lends it the process's cores and heap only while medcls computes."""

import ctypes
import logging
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from medcls.inference.cores import thread_count


@cache
def processor_flags() -> frozenset[str]:
    """The words of /proc/cpuinfo: the vendor and the instruction sets. Empty off Linux."""
    return frozenset(Path("/proc/cpuinfo").read_text().split()) if sys.platform == "linux" else frozenset()


@contextmanager
def quiet_import() -> Iterator[None]:
    """Hide a framework's import warnings, and undo what it does to the environment and to logging."""
    environment, handlers, level = dict(os.environ), logging.root.handlers[:], logging.root.level
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        logging.root.handlers[:] = handlers
        logging.root.setLevel(level)


with quiet_import():
    os.environ.pop("OMP_NUM_THREADS", None)  # Paddle prints advice against it; `thread_count` honours it
    os.environ.setdefault("GLOG_minloglevel", "2")
    if {"AuthenticAMD", "avx2"} <= processor_flags():
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "5")  # or MKL runs at under half speed on AMD
    import paddle

    # MKL reads its variable at its first call.
    _square = paddle.to_tensor([[1.0, 0.0], [0.0, 1.0]], place=paddle.CPUPlace())
    paddle.matmul(_square, _square)

__all__ = ["paddle", "processor_flags", "quiet_import", "whole_machine"]

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
REPEATABLE_GPU_KERNELS = {"FLAGS_cudnn_deterministic": True, "FLAGS_embedding_deterministic": 1}


@cache
def _keep_freed_memory(block: int, total: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, block)
        mallopt(M_TRIM_THRESHOLD, total)


@contextmanager
def whole_machine(gpu: bool = False) -> Iterator[None]:
    """Use every core, and reuse freed tensors: mapping them afresh costs a quarter of a training step."""
    wanted: dict[str, int] = REPEATABLE_GPU_KERNELS if gpu else {"FLAGS_use_stride_kernel": False}
    wanted = {name: value for name, value in wanted.items() if paddle.base.core.globals().is_public(name)}
    flags = paddle.get_flags(list(wanted))
    paddle.set_flags(wanted)
    paddle.base.core.set_num_threads(thread_count())
    _keep_freed_memory(2**30, 2**31 - 1)
    try:
        yield
    finally:
        _keep_freed_memory(2**25, 2**26)  # where glibc's own thresholds settle after large frees
        paddle.base.core.set_num_threads(1)  # Paddle's default
        paddle.set_flags(flags)
