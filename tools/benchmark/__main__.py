"""python -m tools.benchmark --help. Each contestant runs in turn, in a process of its own."""

import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from medcls.data import label_names, locate, read_labelled
from tools.benchmark import deployed
from tools.benchmark.job import Job

BACKBONE = "google-bert/bert-base-chinese"
# name: data set, max_length, batch size, steps timed, texts predicted
WORKLOADS = {
    "queries": ("kuake_qic", 64, 16, 40, 1000),
    "criteria": ("chip_ctc", 128, 32, 8, 512),
    "long": ("chip_ctc", 400, 8, 2, 32),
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
    name, max_length, batch_size, *_ = WORKLOADS[workload]
    files = locate(name, data and data / name)
    assert files.test
    train, test = read_labelled(files.train), read_labelled(files.test)
    random.Random(0).shuffle(train)
    names: list[str | None] = [*label_names(train)]
    texts, test_texts = ([d.segments[0] for d in documents] for documents in (train, test))
    labels, truth = ([names.index(d.labels[0]) for d in documents] for documents in (train, test))
    if workload == "long":  # criteria run together until they fill the length
        texts, test_texts = (
            ["".join(part[i : i + 40]) for i in range(0, 4000, 40)] for part in (texts, test_texts)
        )
    return Job(
        "full", BACKBONE, 12, max_length, batch_size, texts, labels, len(names), test_texts, "", 3
    ), truth


@app.command()
def rates(
    data: Data = None,
    torch_python: Python = sys.executable,
    workloads: str = ",".join(WORKLOADS),
    layers: str = "12,6",
    peers: str = "pytorch,paddlenlp",
) -> None:
    """Texts a second and peak memory, in training and in prediction."""
    print("| Work | Texts | Layers | Tool | Texts/s | medcls is | Peak MB |\n|---|---|---|---|---|---|---|")
    for workload in workloads.split(","):
        (whole, _), (*_, steps, predicted) = whole_job(workload, data), WORKLOADS[workload]
        count = steps * whole.batch_size
        sample = replace(whole, texts=whole.texts[:count], labels=whole.labels[:count], epochs=1)
        for depth in map(int, layers.split(",")):
            with tempfile.TemporaryDirectory() as scratch:
                for mode in ("train", "predict"):
                    job = replace(sample, mode=mode, layers=depth, test_texts=whole.test_texts[:predicted])
                    results = {}
                    for tool in ("medcls", *peers.split(",")):
                        if (tool, mode) != ("paddlenlp", "predict"):
                            results[tool] = got = run(
                                tool, replace(job, folder=f"{scratch}/{tool}"), torch_python
                            )
                            lead = (
                                "" if tool == "medcls" else f"{results['medcls']['rate'] / got['rate']:.2f}×"
                            )
                            cells = mode, workload, depth, tool, f"{got['rate']:.3g}", lead, got["peak_mb"]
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


app.command("exports")(deployed.compare)
app()
