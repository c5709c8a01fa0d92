"""Hands jobs to workers, and a dead worker's job to another."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol, TypeVar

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
        return Ticket(job, ended=True, outcome=attempt(self.work, job))

    def outcome(self, ticket: Ticket) -> Any:
        """The job's value, or a `Failure`."""
        return ticket.outcome

    def as_ended(self, jobs: Sequence) -> Iterator[tuple[int, Any]]:
        return ((index, self.submit(job).outcome) for index, job in enumerate(jobs))


class WorkerPool(Pool):
    """Starts workers as jobs need them, and gives a dead worker's job to another."""

    def __init__(self, start: Callable[[int], Worker], size: int, *, grows: bool = False) -> None:
        """`start` takes a free seat's number. A pool that `grows` asks for more than `size` seats."""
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


def attempt(work: Callable[[Job], Value], job: Job) -> Value | Failure:
    try:
        return work(job)
    except (MedclsError, OSError) as error:
        return Failure(str(error))
    except Exception as error:
        logger.exception("A job failed.")
        return Failure(f"{type(error).__name__}: {error}")
