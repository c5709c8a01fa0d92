"""What a user can say about a file that its content does not settle."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class ReadOptions:
    """Each is worked out from the file when None, except `encoding`, which is then UTF-8."""

    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    group_column: str | None = None
    label_separator: str | None = None
    # The training file's "text_column" and "label_column", which win wherever another file has them too.
    familiar: Mapping[str, str] = field(default_factory=dict)


DEFAULTS = ReadOptions()


def option(name: str) -> str:
    """How a message names an option, for the command line and for a recipe."""
    return f"--{name.replace('_', '-')} (data.{name} in a recipe)"
