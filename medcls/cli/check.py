"""`medcls check`."""

from pathlib import Path
from typing import Annotated

import typer

from medcls.cli.options import Encoding, IdColumn, LabelColumn, Sheet, TextColumn


def command(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Data files, the training file first.")
    ],
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Show what is read from data files, and what is wrong with them."""
    from medcls.data import ReadOptions
    from medcls.data.checks import check_files

    failed = False
    for report in check_files(files, ReadOptions(text_column, label_column, id_column, sheet, encoding)):
        typer.echo(report)
        failed |= bool(report.errors)
    if failed:
        raise typer.Exit(2)
