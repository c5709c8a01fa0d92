from pathlib import Path
from typing import Annotated

import typer

from medcls.cli.options import Device, Encoding, IdColumn, ModelFolder, Precision, Sheet, TextColumn


def command(
    model: ModelFolder,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE_OR_FOLDER...", help="Tables, text or bibliographic files."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="A .jsonl, .json, .csv, .tsv, .xlsx, .ris or .html file, or a folder for one output an "
            "input. [default: stdout]",
        ),
    ] = None,
    format_: Annotated[
        str | None,
        typer.Option("--format", metavar="SUFFIX", help="Of the outputs in a folder. [default: jsonl]"),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT if it exists.")] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every label's probability.")
    ] = False,
    rank_by: Annotated[
        str | None,
        typer.Option("--rank-by", metavar="LABEL", help="Put the records likeliest to have LABEL first."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the words that moved each answer. It is much slower.")
    ] = False,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    device: Device = "auto",
    precision: Precision = "auto",
    ray: Annotated[
        str | None, typer.Option("--ray", metavar="ADDRESS", help="Label on this Ray cluster.")
    ] = None,
) -> None:
    """Label every record of the files, in order. With OUT, the same command resumes a stopped job."""
    from medcls.data import ReadOptions
    from medcls.labelling import ModelLoader, label_files

    options = ReadOptions(text_column=text_column, id_column=id_column, sheet=sheet, encoding=encoding)
    saved = ModelLoader(model, device, precision)
    label_files(
        saved,
        files,
        out,
        options,
        format_=format_,
        overwrite=overwrite,
        probabilities=probabilities,
        rank_by=rank_by,
        explain=explain,
        ray=ray,
    )
