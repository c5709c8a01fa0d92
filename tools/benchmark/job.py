"""What every contestant is given and how it is timed. Standard library only: peers have their own Python."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    mode: str  # "train": a rate; "predict": a rate; "full": a whole run, scored on the test texts
    backbone: str
    layers: int
    max_length: int
    batch_size: int
    texts: list[str]
    labels: list[int]
    label_count: int
    test_texts: list[str]
    folder: str  # where "train" leaves the model that "predict" opens
    epochs: int = 1
    lr: float = 6e-5
    seed: int = 42
    precision: str = "fp32"  # of PyTorch's products: what medcls uses on this processor
    repeats: int = 3
    clock: str = "perf_counter"  # or "process_time", for one thread of a busy machine


def serve(**modes: Callable[[Job], dict[str, object]]) -> None:
    """Run the job in the file named on the command line, and write the result over it."""
    path = Path(sys.argv[1])
    job = Job(**json.loads(path.read_bytes()))
    result = modes[job.mode](job)
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    path.write_text(json.dumps(result | {"peak_mb": int(status["VmHWM"].split()[0]) // 1024}))


def rates(job: Job, work: Callable[[], object], count: int) -> dict[str, object]:
    """Texts a second in each pass. The first also builds kernels and buffers, so take the median."""
    clock, found = getattr(time, job.clock), []
    for _ in range(job.repeats):
        start = clock()
        work()
        found.append(count / (clock() - start))
    return {"rates": found}
