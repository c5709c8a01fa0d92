"""Runs independent jobs: in this process, in one process a GPU, or on a Ray cluster."""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from medcls.errors import MedclsError

logger = logging.getLogger(__name__)

Job = TypeVar("Job")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its value when it raises, or its process dies."""

    cause: str


def run_jobs(
    work: Callable[[Job], Value], jobs: Sequence[Job], *, gpu: bool = True, ray: str | None = None
) -> Iterator[tuple[int, Value | Failure]]:
    """Yield each job's index and outcome as it ends. A failure does not stop the others.

    `work` is a module's function, and jobs and values can be pickled. `ray` is a cluster's address.
    """
    if ray:
        return _on_ray(work, jobs, ray, gpu)
    if gpu and len(cards := visible_gpus()) > 1:
        return _on_cards(work, jobs, cards)
    return ((index, _attempt(work, job)) for index, job in enumerate(jobs))


def visible_gpus() -> list[str]:
    """The cards as CUDA_VISIBLE_DEVICES names them, found without starting CUDA in this process."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return chosen.replace(",", " ").split()
    if not (tool := shutil.which("nvidia-smi")):
        return []
    listing = subprocess.run([tool, "-L"], capture_output=True, text=True).stdout
    return [str(card) for card in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


def _attempt(work: Callable[[Job], Value], job: Job) -> Value | Failure:
    try:
        return work(job)
    except (MedclsError, OSError) as error:
        return Failure(str(error))
    except Exception as error:
        logger.exception("A job failed.")
        return Failure(f"{type(error).__name__}: {error}")


def _on_cards(work: Callable, jobs: Sequence, cards: list[str]) -> Iterator[tuple[int, Any]]:
    from joblib import cpu_count

    threads = max(1, cpu_count(only_physical_cores=True) // len(cards))

    def start(card: str) -> ProcessPoolExecutor:  # a pool each, so that a crash takes one job with it
        return ProcessPoolExecutor(1, get_context("spawn"), _take_card, (card, threads))

    pools, waiting = {card: start(card) for card in cards}, iter(enumerate(jobs))
    running: dict[Future, tuple[int, str]] = {}

    def feed(card: str) -> None:
        if item := next(waiting, None):
            running[pools[card].submit(_attempt, work, item[1])] = item[0], card

    try:
        for card in pools:
            feed(card)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, card = running.pop(future)
                try:
                    outcome = future.result()
                except BrokenProcessPool:
                    outcome = Failure(f"Its process on GPU {card} died, perhaps for lack of memory.")
                    pools[card] = start(card)
                feed(card)
                yield index, outcome
    finally:
        for pool in pools.values():
            pool.shutdown(cancel_futures=True)


def _take_card(card: str, threads: int) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = card
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))


def _on_ray(work: Callable, jobs: Sequence, address: str, gpu: bool) -> Iterator[tuple[int, Any]]:
    try:
        import ray
    except ImportError:
        raise MedclsError("Ray is not installed. Add it with `pip install ray`.") from None

    try:
        connection = ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise MedclsError(f"Cannot join Ray at {address}: {error}") from None
    with connection:
        # A job takes a card if the cluster has any, and otherwise as many cores as its smallest node has.
        cores = [node["Resources"].get("CPU") for node in ray.nodes() if node["Alive"]]
        needs: dict[str, Any] = {"num_cpus": min(filter(None, cores), default=1)}
        if gpu and ray.cluster_resources().get("GPU"):
            needs = {"num_gpus": 1}
        task = ray.remote(_attempt_in).options(**needs)
        running = {task.remote(Path.cwd(), work, job): index for index, job in enumerate(jobs)}
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(done)
            except ray.exceptions.RayError as error:
                outcome = Failure(f"Ray could not run it: {str(error).strip().splitlines()[-1]}")
            yield running.pop(done), outcome


def _attempt_in(folder: Path, work: Callable, job: Any) -> Any:
    os.chdir(folder)  # relative paths mean on every node what they mean to the caller
    return _attempt(work, job)
