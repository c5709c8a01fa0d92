"""Workers on a Ray cluster. Their own messages go to Ray's logs, and not to the console."""

import logging
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from medcls.errors import MedclsError
from medcls.workers.pool import WorkerPool, attempt


@contextmanager
def ray_pool(work: Callable, address: str, gpu: bool) -> Iterator[WorkerPool]:
    try:
        import ray
    except ImportError:
        raise MedclsError("Ray is not installed. Add it with `pip install ray`.") from None

    try:
        connection = ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise MedclsError(f"Cannot join Ray at {address}: {error}") from None
    with connection:
        # A worker takes a card if the cluster has any, and otherwise as many cores as its smallest node has.
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        cores = [node["CPU"] for node in nodes if node.get("CPU")] or [1]
        needs: dict[str, Any] = {"num_cpus": min(cores)}
        size = sum(number // min(cores) for number in cores)
        if gpu and (cards := sum(node.get("GPU", 0) for node in nodes)):
            needs, size = {"num_cpus": 1, "num_gpus": 1}, cards
        actors = cast(Any, ray.remote(_Actor)).options(**needs)

        class OnRay:
            def __init__(self, seat: int) -> None:
                self.actor = actors.remote(Path.cwd(), work)
                self.started = self.actor.answer.remote().future()

            def submit(self, job: Any) -> Future:
                return self.actor.run.remote(job).future()

            def stop(self) -> None:
                ray.kill(self.actor)

        # It grows, since a request that cannot be met makes a cluster scale up.
        yield WorkerPool(OnRay, int(size), grows=True)


class _Actor:
    def __init__(self, folder: Path, work: Callable) -> None:
        os.chdir(folder)  # relative paths mean on every node what they mean to the caller
        self.work = work

    def answer(self) -> None:
        """Returns once the cluster has found this actor a place."""

    def run(self, job: Any) -> Any:
        return attempt(self.work, job)
