"""This machine's NVIDIA cards, and a worker process on one of them."""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import takewhile
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any

from medcls.workers.pool import attempt


def installed_gpus() -> int:
    """How many cards the driver lists, found without starting CUDA in this process."""
    if not (tool := shutil.which("nvidia-smi")):
        return 0
    listing = subprocess.run([tool, "-L"], capture_output=True, text=True).stdout
    return sum(line.startswith("GPU ") for line in listing.splitlines())


def visible_gpus() -> list[str]:
    """The cards as CUDA_VISIBLE_DEVICES names them. As in CUDA, -1 hides all that follow it."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return [str(card) for card in range(installed_gpus())]
    return list(takewhile(lambda card: not card.startswith("-"), chosen.replace(",", " ").split()))


class GpuWorker:
    work: Callable  # set in the card's own process

    def __init__(self, work: Callable, card: str, cards: int) -> None:
        self.process = ProcessPoolExecutor(1, get_context("spawn"), self._settle, (work, card, cards))
        self.started: Future = Future()
        self.started.set_result(None)  # the card is there, and its process starts with its first job

    def submit(self, job: Any) -> Future:
        try:
            return self.process.submit(self._run, job)
        except RuntimeError as error:  # it died while idle
            future: Future = Future()
            future.set_exception(error)
            return future

    def stop(self) -> None:
        self.process.shutdown(cancel_futures=True)

    @classmethod
    def _settle(cls, work: Callable, card: str, cards: int) -> None:
        from joblib import cpu_count

        os.environ["CUDA_VISIBLE_DEVICES"] = card
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, cpu_count(only_physical_cores=True) // cards)))
        logging.getLogger("medcls").handlers.clear()  # so that Python shows this process's warnings
        Thread(target=_end_with_parent, daemon=True).start()
        cls.work = work

    @classmethod
    def _run(cls, job: Any) -> Any:
        return attempt(cls.work, job)


def _end_with_parent() -> None:
    """An orphan would keep its card, and its run's lock, from the command that resumes."""
    if parent := parent_process():
        parent.join()
        os._exit(1)
