"""`medcls check`."""

from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from medcls.cli.options import Encoding, GroupColumn, IdColumn, LabelColumn, LabelSeparator, Sheet, TextColumn


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Data files, the training file first.")
    ],
    suspects: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Write every possibly mislabelled row: .csv, .tsv or .xlsx."),
    ] = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
    label_separator: LabelSeparator = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Show what is read from data files, what is wrong with them, and which labels look wrong."""
    from medcls.data import ReadOptions
    from medcls.data.checks import check_files
    from medcls.runs.mislabels import check_labels, check_target

    if suspects:
        check_target(suspects)
    options = ReadOptions(
        text_column, label_column, id_column, sheet, encoding, group_column, label_separator
    )
    failed = False
    for index, report in enumerate(check_files(files, options)):
        typer.echo(report)
        failed |= bool(report.errors)
        if index == 0 and not failed and (lines := check_labels(report, suspects)):
            typer.echo(indent(lines, "  "))
    if failed:
        raise typer.Exit(2)
