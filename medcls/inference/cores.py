"""How many threads medcls computes on, whatever the engine."""

import os
from functools import cache


@cache
def thread_count() -> int:
    """`OMP_NUM_THREADS`, or this process's share of the physical cores."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit() and int(asked):
        return int(asked)

    from joblib import cpu_count

    return max(1, cpu_count(only_physical_cores=True) // int(os.environ.get("PADDLE_LOCAL_SIZE", "1")))
