"""What a user can say about a file that its content does not settle."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Each is worked out from the file when None, except `encoding`, which is then UTF-8."""

    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None


DEFAULTS = ReadOptions()


def option(field: str) -> str:
    """How a message names an option, for the command line and for a recipe."""
    return f"--{field.replace('_', '-')} (data.{field} in a recipe)"
