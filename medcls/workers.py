"""Runs independent jobs: in this process, in one process a GPU, or on a Ray cluster."""

import logging
import os
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count, takewhile
from multiprocessing import get_context, parent_process
from pathlib import Path
from threading import Thread
from typing import Any, Protocol, TypeVar, cast

from medcls.errors import MedclsError

logger = logging.getLogger(__name__)

Job = TypeVar("Job")
Value = TypeVar("Value")

LIVES = 3  # a job whose worker dies this many times is taken for the cause


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its value when it raises, or its processes keep dying."""

    cause: str


@dataclass
class Ticket:
    job: Any
    deaths: int = 0
    ended: bool = False
    outcome: Any = None


class Worker(Protocol):
    """A process with its own copy of the work. A future of its raises only if the process has died."""

    started: Future

    def submit(self, job: Any) -> Future: ...

    def stop(self) -> None: ...


class Pool:
    """Does each job as it is submitted, in this process."""

    backlog = 0  # how many jobs to submit ahead, so that no worker waits

    def __init__(self, work: Callable) -> None:
        self.work = work

    def submit(self, job: Any) -> Ticket:
        return Ticket(job, ended=True, outcome=_attempt(self.work, job))

    def outcome(self, ticket: Ticket) -> Any:
        """The job's value, or a `Failure`."""
        return ticket.outcome

    def as_ended(self, jobs: Sequence) -> Iterator[tuple[int, Any]]:
        return ((index, self.submit(job).outcome) for index, job in enumerate(jobs))


class _Crew(Pool):
    """Starts workers as jobs need them, and gives a dead worker's job to another."""

    def __init__(self, start: Callable[[int], Worker], size: int, *, grows: bool = False) -> None:
        """`start` takes a free seat's number. A crew that `grows` asks for more than `size` seats."""
        self.start, self.size, self.grows, self.backlog = start, size, grows, 2 * size
        self.workers: dict[int, Worker] = {}
        self.starting: dict[Future, int] = {}
        self.running: dict[Future, tuple[int, Ticket]] = {}
        self.idle: list[int] = []
        self.waiting: deque[Ticket] = deque()
        self.false_starts = 0

    def submit(self, job: Any) -> Ticket:
        self.waiting.append(ticket := Ticket(job))
        self._advance(timeout=0)
        return ticket

    def outcome(self, ticket: Ticket) -> Any:
        while not ticket.ended:
            self._advance()
        return ticket.outcome

    def as_ended(self, jobs: Sequence) -> Iterator[tuple[int, Any]]:
        tickets = dict(enumerate(map(Ticket, jobs)))
        self.waiting.extend(tickets.values())
        while tickets:
            self._advance()
            if not self.waiting:  # a shared cluster gets back what the last jobs do not need
                for seat in (*self.idle, *self.starting.values()):
                    self.workers.pop(seat).stop()
                self.idle, self.starting = [], {}
            for index in [index for index, ticket in tickets.items() if ticket.ended]:
                yield index, tickets.pop(index).outcome

    def close(self) -> None:
        for worker in self.workers.values():
            worker.stop()

    def _advance(self, timeout: float | None = None) -> None:
        self._hand_out()
        for future in wait([*self.starting, *self.running], timeout, FIRST_COMPLETED).done:
            if future in self.starting:
                seat, ticket = self.starting.pop(future), None
            else:
                seat, ticket = self.running.pop(future)
            if error := future.exception():
                self._bury(seat, ticket, str(error).strip().rpartition("\n")[2])
                continue
            self.idle.append(seat)
            if ticket:
                ticket.ended, ticket.outcome, self.false_starts = True, future.result(), 0
        self._hand_out()

    def _hand_out(self) -> None:
        while self.waiting and self.idle:
            seat, ticket = self.idle.pop(), self.waiting.popleft()
            self.running[self.workers[seat].submit(ticket.job)] = seat, ticket
        while len(self.starting) < min(len(self.waiting), self.size):
            seat = next(seat for seat in count() if seat not in self.workers)
            if seat >= self.size and not self.grows:
                break
            self.workers[seat] = self.start(seat)
            self.starting[self.workers[seat].started] = seat

    def _bury(self, seat: int, ticket: Ticket | None, cause: str) -> None:
        self.workers.pop(seat).stop()
        if ticket is None:
            self.false_starts += 1
            while self.false_starts >= LIVES * self.size and self.waiting and not self.running:
                ticket = self.waiting.popleft()
                ticket.ended, ticket.outcome = True, Failure(f"No worker could start: {cause}")
            return
        ticket.deaths += 1
        if ticket.deaths < LIVES:
            logger.warning("A worker died; its job goes to another.")
            self.waiting.appendleft(ticket)
        else:
            ticket.ended = True
            ticket.outcome = Failure(f"Its worker died {LIVES} times, perhaps for lack of memory: {cause}")


@contextmanager
def open_pool(work: Callable, *, gpu: bool = True, ray: str | None = None) -> Iterator[Pool]:
    """Each worker gets `work` once, so it keeps whatever it loads. `ray` is a cluster's address.

    `work`, jobs and values can be pickled, and a job can be repeated.
    """
    if ray:
        with _ray_crew(work, ray, gpu) as crew, closing(crew):
            yield crew
    elif gpu and len(cards := visible_gpus()) > 1:
        with closing(_Crew(lambda seat: _OnCard(work, cards[seat], len(cards)), len(cards))) as crew:
            yield crew
    else:
        yield Pool(work)


def run_jobs(
    work: Callable[[Job], Value], jobs: Sequence[Job], *, gpu: bool = True, ray: str | None = None
) -> Iterator[tuple[int, Value | Failure]]:
    """Yield each job's index and outcome as it ends. A failure does not stop the others."""
    with open_pool(work, gpu=gpu, ray=ray) as pool:
        yield from pool.as_ended(jobs)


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


def _attempt(work: Callable[[Job], Value], job: Job) -> Value | Failure:
    try:
        return work(job)
    except (MedclsError, OSError) as error:
        return Failure(str(error))
    except Exception as error:
        logger.exception("A job failed.")
        return Failure(f"{type(error).__name__}: {error}")


class _OnCard:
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
        return _attempt(cls.work, job)


def _end_with_parent() -> None:
    """An orphan would keep its card, and its run's lock, from the command that resumes."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _ray_crew(work: Callable, address: str, gpu: bool) -> Iterator[_Crew]:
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

        yield _Crew(OnRay, int(size), grows=True)  # a request that cannot be met makes a cluster scale up


class _Actor:
    def __init__(self, folder: Path, work: Callable) -> None:
        os.chdir(folder)  # relative paths mean on every node what they mean to the caller
        self.work = work

    def answer(self) -> None:
        """Returns once the cluster has found this actor a place."""

    def run(self, job: Any) -> Any:
        return _attempt(self.work, job)
