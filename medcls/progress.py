"""How long jobs report progress. The library stays silent; the command line listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Update = Callable[[int, str], None]  # (units done so far, a short note such as "loss 0.31")
Display = Callable[[str, int | None], AbstractContextManager[Update]]


@contextmanager
def _silent(title: str, total: int | None) -> Iterator[Update]:
    yield lambda done, note: None


display: ContextVar[Display] = ContextVar("display", default=_silent)


def progress(title: str, total: int | None = None) -> AbstractContextManager[Update]:
    """Open a job of `total` units, and get the function that reports how many are done."""
    return display.get()(title, total)
