"""`medcls predict`: labels files and folders as a stream, and resumes where it was stopped."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from medcls.data import Prediction, ReadOptions, write_predictions
from medcls.data.document import CUT, UNREADABLE
from medcls.data.options import DEFAULTS
from medcls.data.ranking import labels_to_show, ranked
from medcls.data.streams import codec
from medcls.errors import MedclsError
from medcls.files import DiskFull, writing
from medcls.labelling.ledger import Ledger, digest, open_ledger
from medcls.labelling.paths import LEDGER, PAGES, Paths, plan_paths
from medcls.labelling.stream import ModelLoader, Stream
from medcls.progress import progress
from medcls.workers import open_pool

logger = logging.getLogger(__name__)

REMARKS = {
    "recalled": "of them before this command",
    "empty": "had no text",
    CUT: "texts were trimmed to the model's length",
    UNREADABLE: "texts are in a script that the model cannot read, and have no label",
    "unexplained": "records are too long to explain",
}


def label_files(
    model: ModelLoader,
    inputs: Sequence[Path],
    out: Path | None = None,
    options: ReadOptions = DEFAULTS,
    *,
    format_: str | None = None,
    overwrite: bool = False,
    probabilities: bool = False,
    rank_by: str | None = None,
    explain: bool = False,
    ray: str | None = None,
) -> None:
    """Write to stdout, to the file `out`, or to a file for each input in the folder `out`.

    With `rank_by`, each output is in order of that label's probability.
    With `explain`, each answer has the words that moved it.
    In a folder, an output that the same job wrote from the same input is kept, even with `overwrite`.
    Broken inputs are named in a `MedclsError` once the others are written.
    """
    paths = plan_paths(inputs, out, format_)
    codec(options.encoding)  # one message for a misspelt name, and not one a file
    rank_by, shown = labels_to_show(model.manifest().labels, probabilities, rank_by)
    # A job that asks for none of these has the key that it always had, so that its older outputs are known.
    settings = [vars(options), *([rank_by, shown] if shown else []), *["explain"] * explain]
    with ExitStack() as stack:
        ledger, sources = None, paths.inputs
        if out:
            stack.enter_context(writing(out))
            folder = out / LEDGER if paths.outputs else out.with_name(f".{out.name}{LEDGER}")
            ledger = stack.enter_context(open_ledger(folder, out, digest(model.fingerprint(), *settings)))
            sources = _left_to_do(paths, ledger, overwrite)
        if finished := len(paths.inputs) - len(sources):
            logger.info("%s of %s files are already in %s.", f"{finished:,}", f"{len(paths.inputs):,}", out)
        if not sources:
            return
        pool = stack.enter_context(open_pool(model, gpu=model.wants_gpu(), ray=ray))
        report = stack.enter_context(progress("Labelling"))
        stream = Stream(pool, options, ledger, report, shown, explain=explain, whole_references=paths.is_ris)
        if not (out and ledger):
            _write(_joined(stream, sources), None, sources, rank_by)
        elif paths.outputs:
            _write_each(stream, {source: paths.outputs[source] for source in sources}, ledger, rank_by)
        else:
            _write_joined(stream, sources, out, ledger, rank_by)
    _conclude(stream, paths)


def _left_to_do(paths: Paths, ledger: Ledger, overwrite: bool) -> list[Path]:
    """The inputs to label. An output that this very job did not write is kept, unless `overwrite`."""
    if paths.out and not paths.outputs:
        # The job's own output lacks a file that was broken, and gives way to the whole one.
        if paths.out.exists() and not (overwrite or ledger.wrote(paths.out, _job_key(paths.inputs, ledger))):
            raise MedclsError(f"{paths.out} exists. Write to another file, or add --overwrite.")
        return paths.inputs
    left = []
    for source, output in paths.outputs.items():
        if output.exists() and ledger.wrote(output, ledger.key(source)):
            continue
        if output.exists() and not overwrite:
            raise MedclsError(
                f"{output} exists, and is not what this model and these options wrote for {source} as it is "
                "now. Write to another folder, or add --overwrite."
            )
        left.append(source)
    return left


def _job_key(sources: Sequence[Path], ledger: Ledger) -> str:
    return digest(ledger.settings, [source.resolve() for source in sources])


def _write_each(stream: Stream, outputs: dict[Path, Path], ledger: Ledger, rank_by: str | None) -> None:
    for source, predictions in stream.files(list(outputs)):
        try:
            _write(predictions, ledger.draft(outputs[source]), [source], rank_by)
        except DiskFull:  # it would fail the other files too
            raise
        except MedclsError as error:
            stream.give_up(source, str(error))  # too much for xlsx
        if source not in stream.broken:
            ledger.publish(outputs[source], ledger.key(source))
            ledger.forget(source)


def _write_joined(
    stream: Stream, sources: list[Path], out: Path, ledger: Ledger, rank_by: str | None
) -> None:
    """`out` holds whole files only, so it is written again, from the journals, if one broke midway."""
    sound = sources
    while True:
        _write(_joined(stream, sound), ledger.draft(out), sound, rank_by)
        cut_short = [
            source for source in sound if source in stream.broken and stream.tallies[source]["records"]
        ]
        if not (sound := [source for source in sound if source not in stream.broken]):
            return
        if not cut_short:
            break
        if not all(source.is_file() for source in sound):  # a pipe cannot be read again
            raise MedclsError(stream.broken[cut_short[0]])
    ledger.publish(out, _job_key(sources, ledger))
    if not stream.broken:
        ledger.clear()


def _joined(stream: Stream, sources: Sequence[Path]) -> Iterator[Prediction]:
    for _, predictions in stream.files(sources):
        yield from predictions


def _write(
    predictions: Iterable[Prediction], path: Path | None, sources: Sequence[Path], rank_by: str | None
) -> None:
    if rank_by:
        predictions = ranked(predictions, rank_by, path and path.parent)
    if path and path.suffix.lower() in PAGES:
        from medcls.report.prediction_page import write_prediction_page

        write_prediction_page(predictions, path, sources)
    else:
        write_predictions(predictions, path)


def _conclude(stream: Stream, paths: Paths) -> None:
    if tallies := [tally for source, tally in stream.tallies.items() if source not in stream.broken]:
        total = sum(tallies, Counter())
        details = "".join(f"; {total[key]:,} {remark}" for key, remark in REMARKS.items() if total[key])
        place = f" into {paths.out}" if paths.out else ""
        logger.info("Labelled %s records%s%s.", f"{total['records']:,}", place, details)
    if stream.broken and len(paths.inputs) == 1:
        raise MedclsError(*stream.broken.values())
    if stream.broken:
        causes = "".join(f"\n  {cause}" for cause in stream.broken.values())
        raise MedclsError(
            f"{len(stream.broken):,} of {len(paths.inputs):,} files could not be labelled. "
            f"Put them right, and repeat the command.{causes}"
        )
