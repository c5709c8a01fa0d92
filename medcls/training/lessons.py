"""What a student learns from: real and spliced texts, with its teachers' probabilities. Imports no Paddle."""

import random
import re
from collections.abc import Mapping, Sequence

import numpy as np

from medcls.data import Document

PIECE = re.compile(r"[A-Za-z0-9]+\s*|.", re.DOTALL)  # a word, or one Chinese character
OTHERS_TO_A_LABELLED = 4  # labelled texts are repeated, so that the others do not drown them
SHARE_PASSES = 20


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


def repeats_of_labelled(labelled: int, others: int) -> int:
    return max(1, round(others / OTHERS_TO_A_LABELLED / labelled))


def shift_to_shares(scores: np.ndarray, shares: Mapping[int, float]) -> np.ndarray:
    """[labels]: what to add to `scores` [n, labels], so that each of these labels wins its share of rows."""
    shift = np.zeros(scores.shape[1])
    for _ in range(SHARE_PASSES):
        for label, share in shares.items():
            rivals = np.delete(scores + shift, label, axis=1).max(1)
            shift[label] = np.quantile(rivals - scores[:, label], share)
    return shift
