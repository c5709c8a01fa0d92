from typing import Annotated

import typer


def command(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped recipe.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Such as data.train=my.xlsx or seed=1."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the folder's run, once the new one has finished.")
    ] = False,
) -> None:
    """Train a recipe and write its run folder. The same command resumes a run that was stopped."""
    from medcls.recipe import parse_overrides
    from medcls.runs.running import run
    from medcls.runs.scoring import summary

    try:
        metrics = run(recipe, parse_overrides(overrides or []), overwrite=overwrite)
    except KeyboardInterrupt:
        typer.echo("Stopped. Repeat the command to resume from the last checkpoint.", err=True)
        raise
    if metrics:
        print(summary(metrics))
