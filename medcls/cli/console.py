"""Messages and progress on stderr: a live bar on a terminal, a line now and then in a log file."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from medcls import progress

SECONDS_BETWEEN_LINES = 30


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time: a live bar swaps sys.stderr, to keep messages above itself.
        print(record.getMessage(), file=sys.stderr, flush=True)


def show_messages() -> None:
    logger = logging.getLogger("medcls")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    progress.display.set(_bar if sys.stderr.isatty() else _lines)


@contextmanager
def _bar(title: str, total: int | None) -> Iterator[progress.Update]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    name, note = (
        TextColumn("{task.description}", markup=False),
        TextColumn("{task.fields[note]}", markup=False),
    )
    columns = name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), note
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=2
    ) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, text: bar.update(task, completed=done, note=text)


@contextmanager
def _lines(title: str, total: int | None) -> Iterator[progress.Update]:
    first: tuple[float, int] | None = None  # a resumed job does not start at zero
    last_line = time.monotonic()

    def update(done: int, note: str) -> None:
        nonlocal first, last_line
        now = time.monotonic()
        first = first or (now, done)
        if now - last_line < SECONDS_BETWEEN_LINES or done == first[1]:
            return
        last_line, count = now, f"{done:,}"
        if total:
            left = (total - done) * (now - first[0]) / (done - first[1])
            count += f"/{total:,}, ETA {timedelta(seconds=round(left))}"
        print(f"{title}: {count}  {note}".rstrip(), file=sys.stderr, flush=True)

    yield update
