"""More texts for a student to learn from, made of the real ones."""

import random
import re
from collections.abc import Sequence

from medcls.data import Document

PIECE = re.compile(r"[A-Za-z0-9]+\s*|.", re.DOTALL)  # a word, or one Chinese character


def spliced(documents: Sequence[Document], count: int, seed: int) -> list[Document]:
    """New texts, each the start of one and the end of another: they show where a teacher changes its mind."""
    draw, abstracts = random.Random(seed), documents[0].is_abstract
    made = []
    for _ in range(count):
        start, end = (
            d.segments if abstracts else PIECE.findall(d.segments[0]) for d in draw.choices(documents, k=2)
        )
        head, tail = start[: draw.randint(1, len(start))], end[draw.randrange(len(end)) :]
        made.append(
            Document("", (*head, *tail) if abstracts else (_join(head, tail),), is_abstract=abstracts)
        )
    return made


def _join(head: Sequence[str], tail: Sequence[str]) -> str:
    touching = head[-1][-1] + tail[0][0]
    return "".join([*head, " " * (touching.isascii() and touching.isalnum()), *tail])
