"""CPU seconds of every command and its library twin, on a small and a large input.

Each runs in a new process on one thread, so a figure includes start-up, and holds on a busy machine too.
The model is tiny, since a real one's arithmetic would hide the rest. MiniLM shows what loading one costs.
"""

import json
import os
import re
import resource
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import httpx
import typer

from medcls.data import read_labelled
from medcls.data.spreadsheets import write_rows
from medcls.files import remove
from tests.tiny import write_checkpoint

# The children keep their bytecode, as an installed package does.
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
TEXT = "The pain fell."
ROWS = "_, texts, labels = zip(*list(csv.reader(open('SIZE.csv', encoding='utf-8')))[1:]); "

# The name of each input, and what it puts in the place of SIZE.
TRAINING = {"200": "200", "3,000 rows": "3000"}
LABELLING = {"200": "200", "30,000 rows": "30000"}
MODELS = {"tiny": "tiny", "MiniLM": "minilm"}
EXPORTS = {"1": "pubmed.xml", "10 files": " ".join(["pubmed.xml"] * 10)}


class Case(NamedTuple):
    name: str
    sizes: dict[str, str]
    command: str
    twin: str = ""


CASES = (
    Case(
        "run, TF-IDF",
        TRAINING,
        "run own_data head=tfidf data.train=SIZE.csv out=out",
        "medcls.run('own_data', {'head': 'tfidf', 'data.train': 'SIZE.csv', 'out': 'out'})",
    ),
    Case(
        "run, probe",
        TRAINING,
        "run own_data head=probe backbone=backbone data.train=SIZE.csv out=out",
        ROWS + "medcls.Classifier('backbone', head='probe').fit(texts, labels)",
    ),
    Case("predict, one text", MODELS, "predict SIZE one.txt", f"medcls.load('SIZE').predict([{TEXT!r}])"),
    Case(
        "predict, CSV",
        LABELLING,
        "predict tiny SIZE.csv -o out/labels.csv",
        ROWS + "medcls.load('tiny').label(texts)",
    ),
    Case("predict, xlsx", LABELLING, "predict tiny SIZE.xlsx -o out/labels.xlsx"),
    Case("evaluate", LABELLING, "evaluate tiny SIZE.csv", ROWS + "medcls.load('tiny').score(texts, labels)"),
    Case("check", TRAINING, "check SIZE.xlsx"),
    Case(
        "export",
        MODELS,
        "export SIZE out",
        "from medcls.export import export_model; export_model('SIZE', 'out')",
    ),
    Case("serve, one answer", MODELS, "serve SIZE --port 0"),
    Case(
        "study, two runs",
        TRAINING,
        "study study.yaml data.train=SIZE.csv",
        "from medcls.study import *; run_study(load_study('study.yaml', {'data.train': 'SIZE.csv'}))",
    ),
    Case(
        "corpus",
        EXPORTS,
        "corpus SIZE --type any --heading-map headings.txt -o out",
        "from pathlib import Path; from medcls.pubmed.builder import *; files = map(Path, 'SIZE'.split()); "
        "build_corpus(Path('out'), Settings(tuple(files), 'any', heading_map=Path('headings.txt')))",
    ),
)


def prepare(folder: Path, table: Path) -> None:
    """Write the inputs and train the two models, which also compiles the kernels."""
    labelled = [(document.segments[0], document.labels[0]) for document in read_labelled(table)]
    for size in {*TRAINING.values(), *LABELLING.values()}:
        rows = [[number, *row] for number, row in enumerate(islice(cycle(labelled), int(size)), 1)]
        for suffix in (".csv", ".xlsx"):
            write_rows([["id", "text", "label"], *rows], folder / f"{size}{suffix}")
    one_of_each = {label: text for text, label in labelled}
    write_rows([["label", "text"], *map(list, one_of_each.items())], folder / "each.csv")
    (folder / "one.txt").write_text(TEXT)
    study = {"settings": {"head": "tfidf", "out": "out"}, "axes": {"seed": [1, 2]}}
    (folder / "study.yaml").write_text(json.dumps(study))
    write_checkpoint(folder / "backbone", "bert")
    for model in (
        "out=tiny head=mlm backbone=backbone data.train=each.csv data.test=200.csv data.calibration=0",
        "out=minilm head=probe data.name=sample_abstracts",
    ):
        seconds(folder, ["-m", "medcls", "run", "own_data", *model.split()])


def seconds(folder: Path, arguments: list[str]) -> float:
    """User and system time of Python with these arguments, and of its own children."""
    remove(folder / "out")
    before, said = _children_seconds(), ""
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        for line in process.stderr or ():
            said += line
            if serving := re.match(r"Serving .* at (\S+)", line):
                try:
                    httpx.post(
                        f"{serving[1]}/predict", json={"texts": [TEXT]}, trust_env=False
                    ).raise_for_status()
                finally:
                    process.terminate()
    if process.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{said}")
    return _children_seconds() - before


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(
    table: Annotated[Path, typer.Argument(exists=True, help="Texts with a label each; repeated if too few.")],
    pubmed: Annotated[Path, typer.Argument(exists=True, help="PubMed XML.")],
    headings: Annotated[Path, typer.Argument(exists=True, help="NLM's list of headings.")],
    only: Annotated[str, typer.Option(help="Time the rows whose name this pattern matches.")] = "",
) -> None:
    with TemporaryDirectory() as scratch:
        prepare(folder := Path(scratch), table)
        (folder / "pubmed.xml").symlink_to(pubmed.resolve())
        (folder / "headings.txt").symlink_to(headings.resolve())
        print("| Work | Small / large input | Command, CPU seconds | Library |\n|---|---|---|---|")
        for case in (case for case in CASES if re.search(only, case.name)):
            command, twin = [], []
            for size in case.sizes.values():
                command.append(seconds(folder, ["-m", "medcls", *case.command.replace("SIZE", size).split()]))
                if case.twin:
                    twin.append(
                        seconds(folder, ["-c", "import csv, medcls; " + case.twin.replace("SIZE", size)])
                    )
            times = (" / ".join(f"{each:.1f}" for each in way) for way in (command, twin))
            print("|", " | ".join([case.name, " / ".join(case.sizes), *times]), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
