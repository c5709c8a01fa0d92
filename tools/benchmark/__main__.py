"""python -m tools.benchmark --help. Each contestant runs in turn, in a process of its own."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path
from statistics import median
from typing import Annotated, Any, NamedTuple

import typer

from medcls.compute import choose_ops
from medcls.data import label_names, locate, read_labelled
from tools.benchmark import deployed, host
from tools.benchmark.job import Job

BACKBONE = "google-bert/bert-base-chinese"


class Workload(NamedTuple):
    data: str
    max_length: int
    batch_size: int
    steps: int  # timed in training
    predicted: int
    joined: int = 1  # this many sentences run together to fill the length
    backbone: str = BACKBONE
    layers: int = 12


WORKLOADS = {
    "queries": Workload("kuake_qic", 64, 16, 40, 1000),
    "criteria": Workload("chip_ctc", 128, 32, 8, 512),
    "long": Workload("chip_ctc", 400, 8, 2, 32, joined=40),
    "english": Workload("sample_abstracts", 400, 8, 2, 32, 40, "sentence-transformers/all-MiniLM-L6-v2", 6),
}

app = typer.Typer(add_completion=False)
Data = Annotated[
    Path | None, typer.Option(help="A folder with kuake_qic/ and chip_ctc/; else they download.")
]
Python = Annotated[str, typer.Option(help="A Python that has torch and transformers.")]


def run(contestant: str, job: Job, torch_python: str) -> dict[str, Any]:
    python = torch_python if contestant == "pytorch" else sys.executable
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "job.json")).write_text(json.dumps(asdict(job)))
        start = time.perf_counter()
        done = subprocess.run([python, "-m", f"tools.benchmark.with_{contestant}", file], capture_output=True)
        if done.returncode:
            sys.exit(f"{contestant} failed:\n{done.stderr.decode()}")
        return json.loads(file.read_bytes()) | {"seconds": time.perf_counter() - start}


def whole_job(workload: str, data: Path | None) -> tuple[Job, list[int]]:
    """Three epochs over all of a data set, and the true labels of its test texts."""
    work = WORKLOADS[workload]
    files = locate(work.data, data / work.data if data and (data / work.data).is_dir() else None)
    assert files.train and files.test
    train, test = read_labelled(files.train), read_labelled(files.test)
    random.Random(0).shuffle(train)
    names: list[str | None] = [*label_names(train)]
    texts, test_texts = ([text for d in documents for text in d.segments] for documents in (train, test))
    labels, truth = ([names.index(x) for d in documents for x in d.labels] for documents in (train, test))
    if work.joined > 1:
        draw = random.Random(0)
        texts, test_texts = (
            [" ".join(draw.choices(part, k=work.joined)) for _ in range(100)] for part in (texts, test_texts)
        )
    model = work.backbone, work.layers, work.max_length, work.batch_size
    job = Job("full", *model, texts, labels, len(names), test_texts, "", 3)
    return replace(job, precision=choose_ops("cpu").precision), truth


@app.command()
def rates(
    data: Data = None,
    torch_python: Python = sys.executable,
    workloads: str = ",".join(WORKLOADS),
    layers: str = "12,6",
    peers: str = "pytorch,paddlenlp",
    steps: Annotated[int | None, typer.Option(help="Training steps in a pass.")] = None,
    texts: Annotated[int | None, typer.Option(help="Texts predicted in a pass.")] = None,
    repeats: Annotated[int, typer.Option(help="Passes; the median counts.")] = 3,
    cpu_time: Annotated[bool, typer.Option(help="For a busy machine, with OMP_NUM_THREADS=1.")] = False,
) -> None:
    """Texts a second and peak memory, in training and in prediction."""
    print("| Work | Texts | Layers | Tool | Texts/s | Range | medcls is | Peak MB |\n" + "|---" * 8 + "|")
    for workload in workloads.split(","):
        (whole, _), usual = whole_job(workload, data), WORKLOADS[workload]
        count = (steps or usual.steps) * whole.batch_size
        sample = replace(
            whole,
            texts=whole.texts[:count],
            labels=whole.labels[:count],
            test_texts=whole.test_texts[: texts or usual.predicted],
            epochs=1,
            repeats=repeats,
            clock="process_time" if cpu_time else "perf_counter",
        )
        for depth in dict.fromkeys(min(int(asked), usual.layers) for asked in layers.split(",")):
            _compare(workload, replace(sample, layers=depth), filter(None, peers.split(",")), torch_python)


def _compare(workload: str, job: Job, peers: Iterable[str], torch_python: str) -> None:
    medians = {}
    with tempfile.TemporaryDirectory() as scratch:
        for mode, tool in product(("train", "predict"), ("medcls", *peers)):
            if (tool, mode) == ("paddlenlp", "predict"):
                continue
            got = run(tool, replace(job, mode=mode, folder=f"{scratch}/{tool}"), torch_python)
            medians[tool], spread = median(got["rates"]), f"{min(got['rates']):.3g}-{max(got['rates']):.3g}"
            lead = "" if tool == "medcls" else f"{medians['medcls'] / medians[tool]:.2f}×"
            cells = mode, workload, job.layers, tool, f"{medians[tool]:.3g}", spread, lead, got["peak_mb"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


@app.command()
def race(data: Data = None, torch_python: Python = sys.executable, seed: int = 42) -> None:
    """kuake_qic_fast against PyTorch with the paper's settings, from start-up to scores on dev."""
    with tempfile.TemporaryDirectory() as out:
        overrides = [f"backbone={BACKBONE}", f"data.dir={data / 'kuake_qic' if data else ''}", f"seed={seed}"]
        start = time.perf_counter()
        command = [sys.executable, "-m", "medcls", "run", "kuake_qic_fast", *overrides, f"out={out}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds, metrics = time.perf_counter() - start, json.loads(Path(out, "metrics.json").read_bytes())
    print(f"medcls kuake_qic_fast: {seconds:.0f} s, accuracy {metrics['accuracy']:.4f}", flush=True)
    job, truth = whole_job("queries", data)
    peer = run("pytorch", replace(job, seed=seed), torch_python)
    accuracy = sum(a == b for a, b in zip(peer["predicted"], truth, strict=True)) / len(truth)
    print(f"PyTorch: {peer['seconds']:.0f} s, accuracy {accuracy:.4f}")
    print(f"medcls is {peer['seconds'] / seconds:.2f}× sooner")


@app.command("host")
def host_work(torch_python: Python = sys.executable) -> None:
    """The operations that a GPU step starts, and the host's time for them. Needs no card."""
    print("| Tool | Operations | Host ms |\n|---|---|---|", flush=True)
    for tool in host.TOOLS:
        python = torch_python if tool == "transformers" else sys.executable
        subprocess.run(
            [python, "-m", host.__name__, tool], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
        )


app.command("exports")(deployed.compare)
app()
