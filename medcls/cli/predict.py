from pathlib import Path
from typing import Annotated

import typer

from medcls.cli.options import Device, Encoding, IdColumn, ModelFolder, Precision, Sheet, TextColumn


def command(
    model: ModelFolder,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Tables, text or bibliographic files.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help=".jsonl, .json, .csv, .tsv, .xlsx or .html. [default: stdout]"),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT if it exists.")] = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Label every record of the files, in order."""
    from medcls.data import ReadOptions
    from medcls.models.saved import load_model
    from medcls.runs.labelling import check_paths, label_files

    check_paths(files, out, overwrite)
    options = ReadOptions(text_column=text_column, id_column=id_column, sheet=sheet, encoding=encoding)
    label_files(load_model(model, device, precision), files, options, out)
