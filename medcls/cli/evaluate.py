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
    titles: options.Titles = None,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Score a model on a labelled file."""
    from medcls.data import ReadOptions
    from medcls.families.saved import load_model
    from medcls.runs.scoring import evaluate, summary

    reading = ReadOptions(text_column, label_column, id_column, sheet, encoding)
    metrics = evaluate(load_model(model, device, precision), file, reading, ignore or (), titles)
    print(json.dumps(metrics, ensure_ascii=False, indent=1) if as_json else summary(metrics))
