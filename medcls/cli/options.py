"""Options that say how to read a file, shared by the verbs that read one."""

from typing import Annotated

from typer import Option

TextColumn = Annotated[
    str | None, Option("--text-column", metavar="NAME", help="The column that holds the text.")
]
LabelColumn = Annotated[
    str | None, Option("--label-column", metavar="NAME", help="The column that holds the label.")
]
IdColumn = Annotated[
    str | None, Option("--id-column", metavar="NAME", help="The column that holds each record's id.")
]
Sheet = Annotated[str | None, Option("--sheet", metavar="NAME", help="The sheet of an xlsx workbook.")]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="NAME", help="The text encoding, such as gbk. [default: utf-8]")
]
