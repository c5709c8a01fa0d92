"""Records labelled a second by each model, in turn.

python tools/measure_labelling.py FILE MODEL...
    in this process, once the model is loaded
python tools/measure_labelling.py FILE MODEL... --queries 100000 1000000
    `medcls predict` from start to exit, on FILE's texts repeated to each number, with its peak memory
"""

import argparse
import json
import os
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from medcls.data import read


def in_process(file: Path, folder: Path) -> str:
    from medcls.families.saved import load_model

    model = load_model(folder)
    start = time.perf_counter()
    count = sum(1 for _ in model.predict(read(file, abstracts=model.manifest.abstracts)))
    return f"{count / (time.perf_counter() - start):.1f} records a second"


def through_command(file: Path, folder: Path, count: int, suffix: str) -> str:
    texts = (text for document in read(file) for text in document.segments)
    with TemporaryDirectory() as scratch:
        queries, out = Path(scratch, "queries.jsonl"), Path(scratch, f"out.{suffix}")
        with queries.open("w", encoding="utf-8") as lines:
            for number, text in enumerate(islice(cycle(texts), count)):
                print(json.dumps({"id": number, "text": text}, ensure_ascii=False), file=lines)
        command = [sys.executable, "-m", "medcls", "predict", str(folder), str(queries), "-o", str(out)]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
        seconds = time.perf_counter() - start
    if status:
        sys.exit("medcls predict failed.")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return (
        f"{count:,} queries, {count / seconds:.1f} a second, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, peak {peak:.0f} MiB"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--queries", type=int, nargs="+", default=[], metavar="N")
    parser.add_argument("--format", default="jsonl", help="of the output, with --queries")
    given = parser.parse_args()
    for model in given.models:
        if not given.queries:
            print(f"{model}: {in_process(given.file, model)}")
        for number in given.queries:
            print(f"{model}: {through_command(given.file, model, number, given.format)}", flush=True)
