"""What a user can say about a file that its content does not settle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

NONE = "none"  # as `group_column` or `label_separator`, switches it off
LISTS = "list"  # the familiar `label_separator` of several labels that came as lists, with no mark

# How a training file was read: "text_column" (a list if several), "label_column", "group_column" and
# "label_separator" (a list if several marks were in use). With no "text_column" a model reads one text,
# and with no "label_separator" it gives one label.
Familiar = Mapping[str, Any]


@dataclass(frozen=True)
class ReadOptions:
    """Each is worked out from the file when None, except `encoding`, which is then UTF-8."""

    text_column: str | Sequence[str] | None = None
    label_column: str | None = None
    id_column: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    group_column: str | None = None
    label_separator: str | None = None
    # Given when the file is for a model, to be read as its training file was.
    familiar: Familiar | None = None

    def asked(self, name: str) -> tuple[str, ...]:
        """What the option of this name says: nothing, one value or several."""
        return _several(getattr(self, name))

    def trained(self, name: str) -> tuple[str, ...]:
        """The same, of the training file."""
        return _several((self.familiar or {}).get(name))


DEFAULTS = ReadOptions()


def option(name: str) -> str:
    """How a message names an option, for the command line and for a recipe."""
    return f"--{name.replace('_', '-')} (data.{name} in a recipe)"


def _several(value: str | Sequence[str] | None) -> tuple[str, ...]:
    return (value,) if value and isinstance(value, str) else tuple(value or ())
