import json
from pathlib import Path
from typing import Annotated

import typer

from medcls.cli import options


def command(
    model: options.ModelFolder,
    file: Annotated[Path, typer.Argument(help="A labelled file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the keys of metrics.json.")] = False,
    ignore: Annotated[
        list[str] | None,
        typer.Option("--ignore-label", metavar="LABEL", help="Leave this label out of the scores."),
    ] = None,
    keep_seen: Annotated[
        bool, typer.Option("--keep-seen", help="Score the rows that the model was trained on too.")
    ] = False,
    titles: options.Titles = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    group_column: options.GroupColumn = None,
    label_separator: options.LabelSeparator = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Score a model on a labelled file."""
    from medcls.data import ReadOptions
    from medcls.runs.scoring import evaluate, summary

    reading = ReadOptions(
        text_column, label_column, id_column, sheet, encoding, group_column, label_separator
    )
    metrics = evaluate(
        model,
        file,
        reading,
        ignore=ignore or (),
        titles=titles,
        keep_seen=keep_seen,
        device=device,
        precision=precision,
    )
    print(json.dumps(metrics, ensure_ascii=False, indent=1) if as_json else summary(metrics))
