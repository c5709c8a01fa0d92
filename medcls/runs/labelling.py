"""Labels files with a trained model, as a stream."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from medcls.data import Prediction, ReadOptions, read, write_predictions
from medcls.errors import MedclsError
from medcls.inference import Model
from medcls.progress import progress

logger = logging.getLogger(__name__)


def check_paths(files: Sequence[Path], out: Path | None, overwrite: bool) -> None:
    """Mistakes that should not wait for a model to load, or for the first file to finish."""
    for file in files:
        if not file.exists():
            raise MedclsError(f"{file} does not exist.")
        if out and out.exists() and out.samefile(file):
            raise MedclsError(f"{out} is also an input. Write to another file.")
    if out and out.exists() and not overwrite:
        raise MedclsError(f"{out} exists. Write to another file, or add --overwrite.")


def label_files(model: Model, files: Sequence[Path], options: ReadOptions, out: Path | None) -> None:
    """Write to `out`, in the format of its suffix, or as JSON Lines to stdout."""
    count = empty = 0
    options = replace(options, familiar=model.manifest.columns)

    def predictions() -> Iterator[Prediction]:
        nonlocal count, empty
        documents = (d for file in files for d in read(file, options, abstracts=model.manifest.abstracts))
        with progress("Labelling") as report:
            for prediction in model.predict(documents):
                count, empty = count + 1, empty + (not prediction.labels)
                report(count, "")
                yield prediction

    if out and out.suffix.lower() in (".html", ".htm"):
        from medcls.report import write_prediction_page

        write_prediction_page(predictions(), out)
    else:
        write_predictions(predictions(), out)
    remarks = {"had no text": empty, "texts were trimmed to the model's length": model.scorer.trimmed}
    details = "".join(f"; {number:,} {remark}" for remark, number in remarks.items() if number)
    logger.info("Labelled %s records%s%s.", f"{count:,}", f" into {out}" if out else "", details)
