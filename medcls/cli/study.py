from textwrap import indent
from typing import Annotated

import typer


def command(
    study: Annotated[str, typer.Argument(help="A YAML file, or the name of a shipped study.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Any recipe key, or an axis: seed=1,2,3."),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="List the runs, find their data and backbones, and estimate the time."
        ),
    ] = False,
    keep_models: Annotated[bool, typer.Option("--keep-models", help="Keep each run's model.")] = False,
    ray: Annotated[
        str | None, typer.Option("--ray", metavar="ADDRESS", help="Run on this Ray cluster.")
    ] = None,
) -> None:
    """Train a grid of runs and report on them. The same command resumes a study that was stopped."""
    from medcls.errors import MedclsError
    from medcls.recipe import parse_overrides
    from medcls.study import load_study, preview_study, run_study

    grid = load_study(study, parse_overrides(overrides or []))
    if dry_run:
        for cell in grid.cells:
            print(cell.name, cell.folder, sep="\t")
        typer.echo(preview := preview_study(grid), err=True)
        causes = ""
        for cause, (first, *others) in preview.problems.items():
            causes += f"\n  {first}{f' and {len(others):,} more' if others else ''}:\n{indent(cause, '    ')}"
        if causes:
            raise MedclsError(f"Some runs cannot start.{causes}")
        return
    outcome = run_study(grid, keep_models=keep_models, ray=ray)
    print(outcome.summary, end="")
    if outcome.failures:
        causes = "".join(f"\n  {name}: {cause}" for name, cause in outcome.failures.items())
        raise MedclsError(
            f"{len(outcome.failures)} of {len(grid.cells)} runs failed. Repeat the command to retry.{causes}"
        )
