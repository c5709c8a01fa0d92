"""Lays sequences end to end, so that nothing is computed on padding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

PROMPTS_AT_ONCE = 2048
Output = TypeVar("Output")


class Prompt(NamedTuple):
    """One sequence for the encoder."""

    tokens: np.ndarray  # [length]
    slots: np.ndarray  # [slots], positions in `tokens`, recorded as the sequence was built
    segments: np.ndarray  # [slots], the segment that each slot asks about
    positions: np.ndarray | None = None  # [length], where they do not simply count from 0
    texts: Sequence[tuple[int, int]] = ()  # where each column of each slot's own text starts and stops
    compares: bool = False  # whether its two texts are a pair


class Batch(NamedTuple):
    tokens: np.ndarray  # [tokens], every sequence end to end
    positions: np.ndarray  # [tokens], from 0 in each sequence
    starts: np.ndarray  # [sequences + 1], offsets into `tokens`
    slots: np.ndarray  # [slots], offsets into `tokens`
    slot_starts: np.ndarray  # [sequences + 1], offsets into `slots`
    texts: Sequence[tuple[int, int]] = ()  # [slots × columns], offsets into `tokens`
    pairs: np.ndarray | None = None  # [2, sequences, tokens]: 1 on each first text, and on each second
    prompts: Sequence[Prompt] = ()  # what it was packed from


class Grid(NamedTuple):
    """Flat sequences seen as a padded rectangle, for attention. Arrays, or the same as tensors."""

    tokens: Any  # [sequences, longest], the flat offset of each cell; padding points at offset 0
    mask: Any  # [sequences, 1, 1, longest], added to attention scores
    cells: Any  # [tokens], where each flat token lies in the flattened rectangle

    @classmethod
    def of(cls, starts: np.ndarray) -> "Grid":
        lengths = np.diff(starts)
        columns = np.arange(lengths.max())
        filled = columns < lengths[:, None]
        mask = np.where(filled, 0, -1e4).astype(np.float32)  # -1e4 is finite in fp16
        return cls((starts[:-1, None] + columns) * filled, mask[:, None, None], np.flatnonzero(filled))


def offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several runs starts when they are laid end to end, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`range(first, first + count)` for each of several runs, end to end."""
    starts = offsets(counts)
    return np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts)


def with_a_label(spans: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The indices of those `spans` [n, 2] of segments that hold more than context."""
    labelled_before = offsets(labelled)[spans]
    return np.flatnonzero(labelled_before[:, 0] < labelled_before[:, 1])


def pack(prompts: Sequence[Prompt]) -> Batch:
    starts = offsets([len(prompt.tokens) for prompt in prompts])
    slot_starts = offsets([len(prompt.slots) for prompt in prompts])
    pairs, firsts = None, zip(prompts, starts.tolist(), strict=False)
    texts = [(first + start, first + stop) for prompt, first in firsts for start, stop in prompt.texts]
    if prompts[0].compares:
        ends = np.reshape(texts, (-1, 2, 2)).T  # [start and stop, 2, sequences]
        places = np.arange(starts[-1])
        pairs = ((ends[0, :, :, None] <= places) & (places < ends[1, :, :, None])).astype(np.float32)
    return Batch(
        tokens=np.concatenate([prompt.tokens for prompt in prompts], dtype=np.int64),
        positions=np.concatenate(
            [np.arange(len(p.tokens)) if p.positions is None else p.positions for p in prompts]
        ),
        starts=starts,
        slots=np.concatenate([p.slots for p in prompts]) + np.repeat(starts[:-1], np.diff(slot_starts)),
        slot_starts=slot_starts,
        texts=texts,
        pairs=pairs,
        prompts=prompts,
    )


def by_length(prompts: Sequence[Prompt], budget: int) -> Iterator[list[int]]:
    """Indices in groups of like length, each at most `budget` tokens even when padded (or one prompt)."""
    group: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: len(prompts[index].tokens)):
        if group and (len(group) + 1) * len(prompts[index].tokens) > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def run_batches(
    prompts: Iterable[Prompt], backend: Callable[[Batch], Output], budget: int, threads: int = 1
) -> Iterator[tuple[list[int], Output]]:
    """For each batch: the numbers of its slots among all the slots, and what `backend` gave."""
    remaining, starts = iter(prompts), [0]
    with ThreadPoolExecutor(threads) as pool:  # starts no thread until it is given work
        while built := list(islice(remaining, PROMPTS_AT_ONCE)):
            starts = (starts[-1] + offsets([len(prompt.slots) for prompt in built])).tolist()
            groups = list(by_length(built, budget))
            each = pool.map if threads > 1 and len(groups) > 1 else map
            batches = (pack([built[index] for index in group]) for group in groups)
            for group, output in zip(groups, each(backend, batches), strict=True):
                yield [slot for at in group for slot in range(starts[at], starts[at + 1])], output
