"""Runs independent jobs: in this process, in one process a GPU, or on a Ray cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from medcls.workers.cluster import ray_pool
from medcls.workers.gpus import GpuWorker, installed_gpus, visible_gpus
from medcls.workers.pool import Failure, Job, Pool, Ticket, Value, WorkerPool

__all__ = ["Failure", "Pool", "Ticket", "installed_gpus", "open_pool", "run_jobs", "visible_gpus"]


@contextmanager
def open_pool(work: Callable, *, gpu: bool = True, ray: str | None = None) -> Iterator[Pool]:
    """Each worker gets `work` once, so it keeps whatever it loads. `ray` is a cluster's address.

    `work`, jobs and values can be pickled, and a job can be repeated.
    """
    if ray:
        with ray_pool(work, ray, gpu) as pool, closing(pool):
            yield pool
    elif gpu and len(cards := visible_gpus()) > 1:
        with closing(WorkerPool(lambda seat: GpuWorker(work, cards[seat], len(cards)), len(cards))) as pool:
            yield pool
    else:
        yield Pool(work)


def run_jobs(
    work: Callable[[Job], Value], jobs: Sequence[Job], *, gpu: bool = True, ray: str | None = None
) -> Iterator[tuple[int, Value | Failure]]:
    """Yield each job's index and outcome as it ends. A failure does not stop the others."""
    with open_pool(work, gpu=gpu, ray=ray) as pool:
        yield from pool.as_ended(jobs)
