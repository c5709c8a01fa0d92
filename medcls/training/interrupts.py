"""The two ways in which training is cut short: Ctrl-C, and numbers that overflow."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from medcls.errors import MedclsError

logger = logging.getLogger(__name__)


class Diverged(MedclsError):
    """The same settings would only fail again."""


@contextmanager
def deferred_interrupt(wanted: bool) -> Iterator[threading.Event]:
    """A first Ctrl-C sets the event, and is raised when the block ends. A second is raised at once."""
    pressed = threading.Event()
    # Only the main thread may handle signals, and a program with a handler of its own keeps it.
    ours = threading.current_thread() is threading.main_thread()
    if not (wanted and ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler):
        yield pressed
        return

    def defer(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed.set()
        with suppress(RuntimeError):  # the signal came in the middle of another write to stderr
            logger.info("Finishing this step and saving it. Ctrl-C again stops at once.")

    try:
        signal.signal(signal.SIGINT, defer)
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt
