"""A template is parsed into data once; users' text never passes through a format string."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from medcls.data.columns import ABSTRACT, TITLE, find
from medcls.errors import MedclsError

CONTEXTS = ("title", "previous", "before", "after", "abstract")
FIELDS = ("text", "label", *CONTEXTS)
REPEAT = "{...}"
_PIECE = re.compile(r"((?:\{\{|\}\}|[^{}]+)+)|\{([^{}]*)\}|([{}])")


class Part(NamedTuple):
    field: str | None  # None for the template's own words
    words: str = ""
    column: int = 0  # which of several text columns a "text" part stands for


@dataclass(frozen=True)
class Template:
    parts: tuple[Part, ...]
    joint: bool  # the parts repeat for every segment, in one sequence a document
    columns: int = 0  # how many text columns it reads, if several

    @property
    def fields(self) -> list[str]:
        return [part.field for part in self.parts if part.field]

    @classmethod
    def parse(cls, source: str, *, needs_slot: bool = True, columns: Sequence[str] | None = ()) -> "Template":
        """Read `{text}的意图是{label}`. Without `{label}`, as in fine-tuning, [CLS] is the slot.

        `columns` names the text columns, if there are several. With None they are not known yet, and any
        field could be one.
        """
        joint = source.rstrip().endswith(REPEAT)
        try:
            template = cls(_split(source.rstrip().removesuffix(REPEAT).rstrip()), joint)
            template._check_slot_and_repeats(needs_slot)
            if columns:
                return template._with_columns(columns)
            if columns is not None:
                template._check_fields()
        except ValueError as error:
            raise MedclsError(f"The template {source!r} {error}.") from None
        return template

    def _check_slot_and_repeats(self, needs_slot: bool) -> None:
        fields = self.fields
        if "label" not in fields and (needs_slot or self.joint):
            raise ValueError("has no slot: write {label} where the label word belongs")
        for field in fields:
            if fields.count(field) > 1:
                raise ValueError(f"has {{{field}}} twice; each field may stand once")
            if self.joint and field in CONTEXTS:
                raise ValueError(f"ends in {REPEAT}, which already shows every sentence: remove {{{field}}}")

    def _check_fields(self) -> None:
        for field in self.fields:
            if field not in FIELDS:
                raise _unknown(field, FIELDS, f", a final {REPEAT}, and the columns in data.text_column")
        if "text" not in self.fields:
            raise ValueError("has no {text}: write it where the text belongs")

    def _with_columns(self, columns: Sequence[str]) -> "Template":
        """`{text}` stands for every column that is not named elsewhere, so that none is left out."""
        if self.joint:
            raise ValueError(f"ends in {REPEAT}, which is for the sentences of abstracts")
        named = {}
        for field in (field for field in self.fields if field not in ("text", "label")):
            if not (column := find(columns, [field, *{"title": TITLE, "abstract": ABSTRACT}.get(field, ())])):
                raise _unknown(field, dict.fromkeys([*columns, "text", "label"]))
            named[field] = [columns.index(column)]
        rest = [index for index in range(len(columns)) if [index] not in named.values()]
        if rest and "text" not in self.fields:
            raise ValueError(f"leaves out the text column {columns[rest[0]]!r}: add {{{columns[rest[0]]}}}")
        parts: list[Part] = []
        for part in self.parts:
            if part.field in (None, "label"):
                parts.append(part)
            for index in rest if part.field == "text" else named.get(part.field or "", ()):
                follows_another = any(earlier.field == "text" for earlier in parts)
                parts += [Part("separator")] * follows_another + [Part("text", column=index)]
        return Template(tuple(parts), False, len(columns))


def _unknown(field: str, known: Iterable[str], more: str = "") -> ValueError:
    listed = ", ".join(f"{{{name}}}" for name in known)
    return ValueError(f"has the unknown field {{{field}}}; the fields are {listed}{more}")


def _split(body: str) -> tuple[Part, ...]:
    parts: list[Part] = []
    for words, field, stray in (match.groups() for match in _PIECE.finditer(body)):
        if stray:
            raise ValueError(f"has a lone {stray}: double it for a brace of its own")
        if field == "":
            raise _unknown(field, FIELDS)
        parts.append(Part(field) if field else Part(None, words.replace("{{", "{").replace("}}", "}")))
    return tuple(parts)
