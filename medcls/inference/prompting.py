"""Scores every segment through a template: batching, and merging overlapping windows."""

from collections.abc import Callable

import numpy as np

from medcls.prompts.encoding import Prompts
from medcls.prompts.packing import Batch, by_length, pack

Backend = Callable[[Batch], np.ndarray]  # → [slots, labels]
PROMPTS_AT_ONCE = 2048


def score_prompts(prompts: Prompts, backend: Backend, label_count: int, batch_tokens: int) -> np.ndarray:
    """[segments, labels]; a segment that lies in two windows gets the mean of its scores."""
    totals = np.zeros((len(prompts.owner), label_count), np.float32)
    counts = np.zeros((len(prompts.owner), 1), np.float32)
    for start in range(0, len(prompts), PROMPTS_AT_ONCE):
        built = [prompts[index] for index in range(start, min(start + PROMPTS_AT_ONCE, len(prompts)))]
        for indices in by_length(built, batch_tokens):
            group = [built[index] for index in indices]
            segments = np.concatenate([prompt.segments for prompt in group])
            np.add.at(totals, segments, backend(pack(group)))
            np.add.at(counts, segments, 1)
    return totals / counts
