"""Keeps the garbage collector from walking the frameworks over and over: a third of start-up and exit."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000  # Python's own 700 suits programs that keep few objects


@contextmanager
def no_collections() -> Iterator[None]:
    """For large imports, whose objects all stay. The collector is left as the host program had it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # moves them to the oldest generation without a visit to each
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """For a process that is medcls's own. At exit, the system frees memory sooner than Python would."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
