"""The `medcls` command. Verbs import the library inside their functions, so that `--help` is instant."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import typer

from medcls.collector import collect_seldom
from medcls.errors import MedclsError, naming_what_to_install

VERBS = ("run", "study", "predict", "evaluate", "export", "serve", "check", "corpus")
AFTER_CTRL_C = {
    "study": "Stopped. Repeat the command to resume.",
    "corpus": "Stopped. Repeat the command to resume.",
    "predict": "Stopped. If it was writing to --out, repeat the command to resume.",
}


@contextmanager
def _on_ctrl_c(message: str | None) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:  # which typer turns into exit code 130
        if message:
            typer.echo(message, err=True)
        raise


app = typer.Typer(
    help="Classify medical text from few labels by prompt-tuning.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for verb in VERBS:
    app.command(verb)(_on_ctrl_c(AFTER_CTRL_C.get(verb))(import_module(f"medcls.cli.{verb}").command))


def main(arguments: list[str] | None = None) -> None:
    """Run one command; a user's mistake exits 2 with its message and no traceback."""
    from medcls.cli.console import show_messages

    show_messages()
    if arguments is None:  # the command itself, and not a call from another program
        collect_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Chinese label must not stop a Western Windows pipe
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_what_to_install():
            app(arguments, prog_name="medcls")
    except BrokenPipeError:  # `medcls predict ... | head`
        _drop_output()
    except MemoryError:
        _fail("Out of memory. Use a smaller file, train.batch_size or max_length.")
    except (MedclsError, OSError) as error:
        _fail(str(error))


def _fail(message: str) -> None:
    logging.getLogger("medcls").error("error: %s", message)
    try:
        sys.stdout.flush()
    except OSError:  # stdout is the full disk
        _drop_output()
    sys.exit(2)


def _drop_output() -> None:
    """Python flushes stdout as it exits, and would report the same fault again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
