"""Source model → checked export. Nothing appears at the destination unless the check passes."""

import json
from functools import partial
from importlib.resources import files
from pathlib import Path

from medcls.data import Document, ReadOptions
from medcls.data.options import DEFAULTS
from medcls.data.seen import Seen
from medcls.errors import MedclsError
from medcls.export.agreement import Agreement
from medcls.export.texts import divide, read_texts, run_texts
from medcls.families import family
from medcls.families.saved import load_model, model_folder, run_file
from medcls.files import atomic, user_path
from medcls.inference import Manifest, Model
from medcls.inference.manifest import REQUIREMENTS_FILE
from medcls.inference.model import check_vacant
from medcls.progress import progress
from medcls.report.card import write_card

# What an export for Paddle Inference needs besides, which takes it far past the size of the others.
FOR_PADDLE = "paddlepaddle>=3.2.2,<3.4\nsetuptools\n"


def export_model(
    model: str | Path,
    out: str | Path,
    *,
    format: str = "onnx",
    int8: bool = False,
    texts: str | Path | None = None,
    options: ReadOptions = DEFAULTS,
) -> Agreement:
    """Write a run folder or saved model to the new folder `out`, for "onnx" or "paddle".

    `texts` is a file of real texts, read with `options`; by default, a sample of the run's training texts.
    """
    model, out = user_path(model), user_path(out)
    manifest = Manifest.read(model_folder(model))
    _check_request(model, manifest, format, int8)
    check_vacant(out)
    file = run_texts(model) if texts is None else user_path(texts)
    documents = read_texts(file, options, manifest, int8)
    with progress("Exporting", 2) as report, atomic(out) as scratch:
        scratch.mkdir()
        source = load_model(model, "cpu", "fp32")
        unseen = _write(source, scratch, format, int8, documents)
        report(1, "checking")
        agreement = Agreement.between(source, load_model(scratch, "cpu"), unseen)
        if not agreement.is_good(int8):
            remedy = "Export without --int8, or give more --texts." if int8 else "Use the model as it is."
            raise MedclsError(f"The export strays from {model}, and was not kept: {agreement}. {remedy}")
        _describe(scratch, out.resolve().name, model, source.manifest, agreement)
        needs = files("medcls").joinpath(REQUIREMENTS_FILE).read_text("utf-8")
        needs += FOR_PADDLE if format == "paddle" else ""
        (scratch / REQUIREMENTS_FILE).write_text(needs, encoding="utf-8")
    return agreement


def _describe(folder: Path, title: str, source: Path, manifest: Manifest, agreement: Agreement) -> None:
    scores = run_file(source, "metrics.json")
    note = f"This is an export, and any scores above are its source's. Checked against that: {agreement}."
    write_card(folder, title, manifest, json.loads(scores.read_bytes()) if scores else None, [note])


def _check_request(model: Path, manifest: Manifest, format: str, int8: bool) -> None:
    if format not in ("onnx", "paddle"):
        raise MedclsError(f"The format is onnx or paddle, not {format}.")
    if int8 and format == "paddle":
        raise MedclsError("int8 is for ONNX exports only. Use --format onnx, or leave out --int8.")
    if manifest.export:
        raise MedclsError(f"{model} is already an export. Give the run folder that it came from.")
    if not family(manifest.kind).exports:
        raise MedclsError(
            f"{model} is of the kind {manifest.kind}, and only models with a backbone can be exported. "
            "It needs no export: give it to `predict` or `serve` as it is."
        )


def _write(source: Model, folder: Path, format: str, int8: bool, documents: list[Document]) -> list[Document]:
    """Fill the folder, and give the documents that had no part in it."""
    from medcls.export.int8 import Int8Ops, calibrate
    from medcls.export.onnx_ops import write_onnx
    from medcls.export.paddle_program import write_paddle
    from medcls.models.prompt_network import PromptNetwork

    network = source.scorer
    assert isinstance(network, PromptNetwork)
    calibration, unseen = divide(documents, network.prompter, int8)
    if format == "paddle":
        write_paddle(network, folder)
    elif int8:
        write_onnx(network, folder, partial(Int8Ops, calibrate(network, calibration)))
    else:
        write_onnx(network, folder)
    network.save_companions(folder)
    manifest = source.manifest.model_copy(update={"export": "onnx-int8" if int8 else format})
    # The texts that set the int8 ranges have had a part in the export, so `evaluate` leaves them out.
    seen = None if source.seen is None else source.seen | Seen.of_texts(calibration)
    Model(manifest, network, seen).seal(folder)
    return unseen
