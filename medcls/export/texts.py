"""Chooses the real texts that calibrate an export and the others that check it."""

import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

from medcls.data import Document, ReadOptions, read
from medcls.errors import MedclsError
from medcls.families.saved import SAMPLE_FILE, run_file
from medcls.inference import Manifest
from medcls.prompts.encoding import Prompter, Prompts

MOST_READ = 20_000  # records
MOST_TOKENS = 40_000  # the source runs in fp32, which takes a 12-layer BERT about a minute for these
CALIBRATION_SHARE = 4  # one document in this many
FEWEST_FOR_INT8 = 8


def run_texts(model: Path) -> Path:
    """The training texts that a run left beside its model. An older run left only those that it scored."""
    if file := run_file(model, SAMPLE_FILE) or run_file(model, "predictions.jsonl"):
        return file
    raise MedclsError(f"{model} has no {SAMPLE_FILE} to check the export on. Give real texts with --texts.")


def read_texts(path: Path, options: ReadOptions, manifest: Manifest, int8: bool) -> list[Document]:
    """Shuffled, and without repeats, which could land on both sides."""
    records = read(path, replace(options, familiar=manifest.columns), abstracts=manifest.abstracts)
    documents = list({d.segments: d for d in islice(records, MOST_READ) if d.segments}.values())
    if len(documents) < (fewest := FEWEST_FOR_INT8 if int8 else 1):
        raise MedclsError(
            f"{path} has {len(documents)} different texts, and this export needs at least {fewest}. "
            "Give a file of a few hundred with --texts."
        )
    random.Random(0).shuffle(documents)
    return documents


def divide(
    documents: list[Document], prompter: Prompter, int8: bool
) -> tuple[list[Document], list[Document]]:
    """Those for calibration and those for the check: as many as fit the budget of tokens."""
    chosen: list[Document] = []
    tokens = 0
    for document in documents:
        if tokens >= MOST_TOKENS and len(chosen) >= FEWEST_FOR_INT8:
            break
        tokens += sum(len(prompt.tokens) for prompt in Prompts(prompter, [document]))
        chosen.append(document)
    cut = len(chosen) // CALIBRATION_SHARE if int8 else 0
    return chosen[:cut], chosen[cut:]
