"""The `medcls` command. Verbs import the library inside their functions, so that `--help` is instant."""

import logging
import os
import sys
from importlib import import_module

import typer

from medcls.errors import MedclsError

VERBS = ("run", "study", "predict", "evaluate", "serve", "check", "corpus")

app = typer.Typer(
    help="Classify medical text from few labels by prompt-tuning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in VERBS:
    app.command(verb)(import_module(f"medcls.cli.{verb}").command)


def main(arguments: list[str] | None = None) -> None:
    """Run one command; a user's mistake exits 2 with its message and no traceback."""
    from medcls.cli.console import show_messages

    show_messages()
    try:
        app(arguments, prog_name="medcls")
    except BrokenPipeError:  # `medcls predict ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (MedclsError, OSError) as error:
        logging.getLogger("medcls").error("error: %s", error)
        sys.exit(2)
