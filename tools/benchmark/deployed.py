"""Trained models and their exports against the inference runtimes; see docs/performance.md.

medcls is timed from the file to JSON Lines. The peers run the first model's backbone from Transformers on
that model's tokens, and for abstracts on template 5's too: ONNX Runtime after `onnxruntime.transformers` and
`quantize_dynamic`, and OpenVINO. They get tokens in batches sorted by length, and keep the better of two
batch sizes. Past --peer-tokens they are timed on a random sample.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from medcls.data import Document, ReadOptions, read, write_predictions
from medcls.families.saved import load_model, model_folder
from medcls.files import cache_dir
from medcls.inference import Manifest, Model
from medcls.inference.cores import thread_count
from medcls.inference.prompting import TOKENIZER_FILE
from medcls.models.backbones import read_tokenizer
from medcls.prompts.encoding import Prompts
from medcls.runs.scoring import score
from medcls.runs.splits import read_to_score

TEMPLATE_5 = {"template": "<Begin>{before} {label} {text} {after}<End>", "max_length": 512}
LEAST_SECONDS = 3  # a fast model repeats the file for this long


def compare(
    file: Annotated[Path, typer.Argument(help="A labelled file, for accuracy and agreement.")],
    models: Annotated[list[Path], typer.Argument(help="The first sets the peers' backbone and tokens.")],
    timed: Annotated[
        Path | None, typer.Option(help="The file to time, such as PubMed XML; else FILE.")
    ] = None,
    torch_python: Annotated[
        str, typer.Option(help="A Python with torch, transformers, onnx, onnxruntime and openvino.")
    ] = sys.executable,
    cache: Annotated[Path | None, typer.Option(help="Where the peers' converted models are kept.")] = None,
    peer_tokens: Annotated[int, typer.Option(help="Past this, peers are timed on a random sample.")] = 40_000,
    cpu_time: Annotated[bool, typer.Option(help="Count CPU time: for one thread of a busy machine.")] = False,
) -> None:
    """Records a second, from a file to JSON Lines, beside ONNX Runtime int8 and OpenVINO."""
    clock, timed = time.process_time if cpu_time else time.perf_counter, timed or file
    first = Manifest.read(folder := model_folder(models[0]))
    documents = [document for document in read(timed, abstracts=first.abstracts) if document.segments]
    peers = peer_rates(folder, documents, torch_python, cache or cache_dir() / "peers", peer_tokens, clock)
    print(
        f"{len(documents):,} records of {timed.name}; threads: {thread_count()}; {first.recipe['backbone']}\n"
    )
    leads = [f"Over the best peer, {name}" for name in peers]
    row("Model", "Records/s", "Accuracy", "Weighted F1", "Labels as the first's", *leads)
    row(*["---"] * (5 + len(leads)))
    for name, rates in peers.items():
        for peer, rate in rates.items():
            row(f"{peer}; {name}", f"{rate:.1f}", *[""] * (3 + len(leads)))
    labelled, reference = read_to_score(file, first.target, ReadOptions(familiar=first.columns)), None
    for path in models:
        answers = (model := load_model(path)).answers(labelled)  # which also warms it
        scored = score(model, labelled, "given", file, answers)
        labels = np.array(model.manifest.labels)[answers.chosen]
        reference = labels if reference is None else reference
        rate = len(documents) / seconds_to_label(model, timed, clock)
        shares = scored["accuracy"], scored["weighted_f1"], (labels == reference).mean()
        ratios = (f"{rate / max(rates.values()):.2f}×" for rates in peers.values())
        row(str(path), f"{rate:.1f}", *(f"{share:.4f}" for share in shares), *ratios)


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def seconds_to_label(model: Model, file: Path, clock: Callable[[], float]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        start, passes = clock(), 0
        while clock() - start < LEAST_SECONDS:
            predictions = model.predict(read(file, abstracts=model.manifest.abstracts))
            write_predictions(predictions, Path(scratch, f"{passes}.jsonl"))
            passes += 1
        return (clock() - start) / passes


def peer_rates(
    model: Path, documents: list[Document], python: str, cache: Path, budget: int, clock: Callable[[], float]
) -> dict[str, dict[str, float]]:
    """Records a second by workload and peer. The peers have the backbone's untrained head, so no accuracy."""
    manifest, tokenizer = Manifest.read(model), read_tokenizer(model / TOKENIZER_FILE)
    assert manifest.prompt, "the first model must have a backbone"
    specs = {"same tokens": manifest.prompt}
    if manifest.abstracts:
        specs["template 5"] = manifest.prompt.model_copy(update=TEMPLATE_5)
    workloads, records = {}, {}
    for name, spec in specs.items():
        prompts = Prompts(spec.prompter(tokenizer), documents)
        rows = [prompts[index].tokens for index in random.Random(0).sample(range(len(prompts)), len(prompts))]
        totals = np.cumsum([len(tokens) for tokens in rows])
        kept = max(1, int((totals <= budget).sum()))
        workloads[name] = [tokens.tolist() for tokens in rows[:kept]]
        records[name] = len(documents) * totals[kept - 1] / totals[-1]
    backbone = manifest.recipe["backbone"]
    job = {"backbone": backbone, "folder": str(cache / Path(backbone).name), "workloads": workloads}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "job.json")
        path.write_text(json.dumps(job | {"threads": thread_count(), "clock": clock.__name__}))
        done = subprocess.run([python, "-m", "tools.benchmark.with_runtimes", path], capture_output=True)
        if done.returncode:
            sys.exit(f"The peers failed:\n{done.stderr.decode()}")
        return {
            name: {
                f"{peer} ({setting})": records[name] / seconds for peer, (seconds, setting) in best.items()
            }
            for name, best in json.loads(path.read_bytes()).items()
        }
