"""Arguments and options that several verbs share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

TextColumn = Annotated[
    list[str] | None,
    Option("--text-column", metavar="NAME", help="The column that holds the text; repeat it for several."),
]
LabelColumn = Annotated[
    str | None, Option("--label-column", metavar="NAME", help="The column that holds the label.")
]
IdColumn = Annotated[
    str | None, Option("--id-column", metavar="NAME", help="The column that holds each record's id.")
]
GroupColumn = Annotated[
    str | None,
    Option("--group-column", metavar="NAME|none", help="The column that says whose each record is."),
]
LabelSeparator = Annotated[
    str | None,
    Option("--label-separator", metavar="MARK|none", help="The mark between the labels of one cell."),
]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of an xlsx workbook.")]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The text encoding, such as gbk. [default: utf-8]")
]

ModelFolder = Annotated[
    Path, Argument(metavar="MODEL", help="A run folder, a saved model, an export, or `roles`.")
]
Device = Annotated[str, Option("--device", metavar="auto|cpu|gpu", help="Where to compute.")]
Precision = Annotated[
    str,
    Option(
        "--precision",
        metavar="auto|fp32",
        help="auto uses half precision where the machine has it; fp32 never does.",
    ),
]
Titles = Annotated[
    Path | None,
    Option("--titles", metavar="FILE", help="A table of ids and titles, for abstracts that lack them."),
]
