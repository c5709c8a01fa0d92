"""Imports Paddle quietly, and lends it the process's cores and heap only while medcls computes."""

import ctypes
import logging
import os
import platform
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from medcls.collector import no_collections
from medcls.compute.builds import warn_of_two_builds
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
        with warnings.catch_warnings(), no_collections():
            warnings.simplefilter("ignore")
            yield
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        logging.root.handlers[:] = handlers
        logging.root.setLevel(level)


warn_of_two_builds()  # first, since the mixture may not import
with quiet_import():
    os.environ.pop("OMP_NUM_THREADS", None)  # Paddle prints advice against it; `thread_count` honours it
    os.environ.setdefault("GLOG_minloglevel", "2")
    if {"AuthenticAMD", "avx2"} <= processor_flags():
        os.environ.setdefault("MKL_DEBUG_CPU_TYPE", "5")  # or MKL runs at under half speed on AMD
    import paddle

    # MKL reads its variable at its first call.
    _square = paddle.to_tensor([[1.0, 0.0], [0.0, 1.0]], place=paddle.CPUPlace())
    paddle.matmul(_square, _square)

__all__ = ["in_fork", "paddle", "processor_flags", "quiet_import", "whole_machine"]

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
REPEATABLE_GPU_KERNELS = {"FLAGS_cudnn_deterministic": True, "FLAGS_embedding_deterministic": 1}


@cache
def _mallopt() -> Callable[[int, int], object]:
    return ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else lambda option, value: None


_first_to_compute = cache(os.getpid)


def in_fork() -> bool:
    """Whether this is a fork of a process that had computed. Its pools of threads did not come along:
    Paddle would wait for them forever, and Numba would end the process without an exception."""
    return os.getpid() != _first_to_compute()


class _Share(NamedTuple):
    """What a process takes of the machine."""

    threads: int
    largest_block: int  # bytes; malloc maps a larger one afresh, and unmaps it when it is freed
    most_kept: int  # bytes of freed memory

    def take(self) -> None:
        paddle.base.core.set_num_threads(self.threads)
        _mallopt()(M_MMAP_THRESHOLD, self.largest_block)
        _mallopt()(M_TRIM_THRESHOLD, self.most_kept)


# Neither Paddle nor malloc tells its settings, so those of the open sessions are kept here, innermost last.
# Under them lie Paddle's default, and where glibc's own thresholds settle after large frees.
_shares = [_Share(1, 2**25, 2**26)]


@contextmanager
def whole_machine(gpu: bool = False) -> Iterator[None]:
    """Use every core, and reuse freed tensors: mapping them afresh costs a quarter of a training step."""
    wanted: dict[str, int] = REPEATABLE_GPU_KERNELS if gpu else {"FLAGS_use_stride_kernel": False}
    wanted = {name: value for name, value in wanted.items() if paddle.base.core.globals().is_public(name)}
    flags = paddle.get_flags(list(wanted))
    paddle.set_flags(wanted)
    _shares.append(_Share(1 if in_fork() else thread_count(), 2**30, 2**31 - 1))
    try:
        _shares[-1].take()
        yield
    finally:
        _shares.pop()
        _shares[-1].take()
        paddle.set_flags(flags)
