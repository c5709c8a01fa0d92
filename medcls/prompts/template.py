"""A template is parsed into data once; users' text never passes through a format string."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from medcls.errors import MedclsError

CONTEXTS = ("title", "previous", "before", "after", "abstract")
FIELDS = ("text", "label", *CONTEXTS)
REPEAT = "{...}"
_PIECE = re.compile(r"((?:\{\{|\}\}|[^{}]+)+)|\{([^{}]*)\}|([{}])")


class Part(NamedTuple):
    field: str | None  # None for the template's own words
    words: str = ""


@dataclass(frozen=True)
class Template:
    parts: tuple[Part, ...]
    joint: bool  # the parts repeat for every segment, in one sequence a document

    @property
    def fields(self) -> list[str]:
        return [part.field for part in self.parts if part.field]

    @classmethod
    def parse(cls, source: str, *, needs_slot: bool = True) -> "Template":
        """Read `{text}的意图是{label}`. Without `{label}`, as in fine-tuning, [CLS] is the slot."""
        joint = source.rstrip().endswith(REPEAT)
        body = source.rstrip().removesuffix(REPEAT).rstrip()
        try:
            template = cls(_split(body), joint)
            template._check(needs_slot)
        except ValueError as error:
            raise MedclsError(f"The template {source!r} {error}.") from None
        return template

    def _check(self, needs_slot: bool) -> None:
        fields = self.fields
        if "label" not in fields and (needs_slot or self.joint):
            raise ValueError("has no slot: write {label} where the label word belongs")
        if "text" not in fields:
            raise ValueError("has no {text}: write it where the text belongs")
        for field in fields:
            if fields.count(field) > 1:
                raise ValueError(f"has {{{field}}} twice; each field may stand once")
            if self.joint and field in CONTEXTS:
                raise ValueError(f"ends in {REPEAT}, which already shows every sentence: remove {{{field}}}")


def _split(body: str) -> tuple[Part, ...]:
    parts: list[Part] = []
    for words, field, stray in (match.groups() for match in _PIECE.finditer(body)):
        if stray:
            raise ValueError(f"has a lone {stray}: double it for a brace of its own")
        if field is not None and field not in FIELDS:
            known = ", ".join(f"{{{name}}}" for name in FIELDS)
            raise ValueError(
                f"has the unknown field {{{field}}}; the fields are {known}, and a final {REPEAT}"
            )
        parts.append(Part(field) if field else Part(None, words.replace("{{", "{").replace("}}", "}")))
    return tuple(parts)
