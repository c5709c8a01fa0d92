"""More texts for a student to learn from, made of the real ones."""

import random
import re
from collections.abc import Sequence
from itertools import chain

from medcls.data import Document
from medcls.data.document import join_fields

PIECE = re.compile(r"[A-Za-z0-9]+\s*|.", re.DOTALL)  # a word, or one Chinese character


def spliced(documents: Sequence[Document], count: int, seed: int) -> list[Document]:
    """New texts, each the start of one and the end of another: they show where a teacher changes its mind."""
    draw = random.Random(seed)

    def splice(start: Sequence[str], end: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
        return start[: draw.randint(1, len(start))], end[draw.randrange(len(end)) :]

    def splice_texts(one: str, other: str) -> str:
        return _join(*splice(PIECE.findall(one), PIECE.findall(other))) if one and other else one

    made = []
    for _ in range(count):
        one, other = draw.choices(documents, k=2)
        if one.is_abstract:
            made.append(Document("", tuple(chain(*splice(one.segments, other.segments))), is_abstract=True))
        elif fields := {
            name: splice_texts(text, other.fields.get(name, "")) for name, text in one.fields.items()
        }:
            made.append(Document("", join_fields(fields), fields=fields))
        else:
            made.append(Document("", (splice_texts(one.segments[0], other.segments[0]),)))
    return made


def _join(head: Sequence[str], tail: Sequence[str]) -> str:
    touching = head[-1][-1] + tail[0][0]
    return "".join([*head, " " * (touching.isascii() and touching.isalnum()), *tail])
