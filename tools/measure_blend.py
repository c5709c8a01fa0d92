"""A blend's speed as a share of its prompt's alone: `python tools/measure_blend.py RUN TEXTS COUNT`."""

import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from typing import Any

from medcls.data import Document, read
from medcls.export import export_model
from medcls.families.saved import SAMPLE_FILE, load_model

REPEATS = 3
FORMS: dict[str, dict[str, Any] | None] = {"run folder": None, "ONNX": {}, "ONNX int8": {"int8": True}}


def save_prompt_alone(run: Path, folder: Path) -> None:
    model = load_model(run, precision="fp32")
    network: Any = model.scorer
    network.probe = network.untrained = None
    model.manifest = model.manifest.model_copy(
        update={"kind": "prompt", "blend": None, "network": network.describe()}
    )
    model.save(folder)


def rates(folders: list[Path], documents: list[Document]) -> list[float]:
    """Records a CPU second. The models take turns, and each keeps its best."""
    models, seconds = list(map(load_model, folders)), [float("inf")] * len(folders)
    for _ in range(REPEATS):
        for at, model in enumerate(models):
            started = time.process_time()
            list(model.predict(documents))
            seconds[at] = min(seconds[at], time.process_time() - started)
    return [len(documents) / own for own in seconds]


def main(run: Path, texts: Path, count: int) -> None:
    documents = list(islice(read(texts, abstracts=load_model(run).manifest.abstracts), count))
    with tempfile.TemporaryDirectory() as scratch:
        save_prompt_alone(run, prompt := Path(scratch, "prompt"))
        (sample := Path(scratch, "sample.jsonl")).write_bytes(
            b"".join((run / SAMPLE_FILE).read_bytes().splitlines(True)[:40])
        )
        for form, options in FORMS.items():
            folders = [prompt, run]
            if options is not None:
                folders = [Path(scratch, f"{form} {at}") for at in range(2)]
                for source, out in zip((prompt, run), folders, strict=True):
                    export_model(source, out, texts=sample, **options)
            alone, blend = rates(folders, documents)
            print(f"{form}: prompt {alone:.1f}/s, blend {blend:.1f}/s, {blend / alone:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
