from pathlib import Path
from typing import Annotated

import typer

from medcls.cli.options import Encoding, ModelFolder, Sheet, TextColumn


def command(
    model: ModelFolder,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder.")],
    format: Annotated[
        str, typer.Option("--format", metavar="onnx|paddle", help="For ONNX Runtime or Paddle Inference.")
    ] = "onnx",
    int8: Annotated[
        bool, typer.Option("--int8", help="Quantise an ONNX export: the fastest on a CPU.")
    ] = False,
    texts: Annotated[
        Path | None,
        typer.Option(
            "--texts", metavar="FILE", help="Real texts to check on. [default: the run's sample.jsonl]"
        ),
    ] = None,
    text_column: TextColumn = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Export a model, checked against its source."""
    from medcls.data import ReadOptions
    from medcls.export import export_model

    options = ReadOptions(text_column=text_column, sheet=sheet, encoding=encoding)
    agreement = export_model(model, out, format=format, int8=int8, texts=texts, options=options)
    print(f"Exported to {out}: {agreement}.")
