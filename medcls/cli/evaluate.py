import json
from pathlib import Path
from typing import Annotated

import typer

from medcls.cli import options
from medcls.errors import MedclsError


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
    against: Annotated[
        Path | None,
        typer.Option("--against", metavar="OTHER", help="Compare with this model, on the same rows."),
    ] = None,
    changes: Annotated[
        Path | None,
        typer.Option(
            "--changes",
            metavar="OUT",
            help="With --against, write the rows that changed: .csv, .tsv or .xlsx.",
        ),
    ] = None,
    rank_by: Annotated[
        str | None,
        typer.Option(
            "--rank-by",
            metavar="LABEL",
            help="Score the ranking by this label. [default: one of two classes]",
        ),
    ] = None,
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
    """Score a model on a labelled file, or compare it with another."""
    from medcls.data import ReadOptions
    from medcls.runs.comparing import comparison_summary, write_changes
    from medcls.runs.evaluating import Evaluation
    from medcls.runs.mislabels import check_target
    from medcls.runs.scoring import summary

    reading = ReadOptions(
        text_column, label_column, id_column, sheet, encoding, group_column, label_separator
    )
    if changes:
        if not against:
            raise MedclsError("--changes lists the rows on which two models differ. Add --against OTHER.")
        check_target(changes)
    evaluation = Evaluation(file, reading, ignore or (), titles, keep_seen, rank_by, device, precision)
    result = evaluation.of_both(model, against) if against else evaluation.of(model)
    in_words = comparison_summary if against else summary
    print(json.dumps(result, ensure_ascii=False, indent=1) if as_json else in_words(result))
    if changes:
        write_changes(result, changes)
