"""Scores every segment through a template: batching, and merging overlapping windows."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from medcls.data import Document
from medcls.prompts.encoding import Prompter, Prompts
from medcls.prompts.packing import Batch, by_length, offsets, pack
from medcls.prompts.windows import pool_windows
from medcls.targets import Scores

Backend = Callable[[Batch], np.ndarray]  # → [slots, labels]
PROMPTS_AT_ONCE = 2048
TOKENIZER_FILE = "tokenizer.json"


class PromptScorer:
    """Documents in, scores out, for any engine that can score a batch."""

    prompter: Prompter
    label_count: int
    batch_tokens: int
    threads = 1  # how many batches may be scored at once

    def score_batch(self, batch: Batch) -> np.ndarray:
        """[slots, labels]"""
        raise NotImplementedError

    def scores(self, documents: Sequence[Document]) -> Scores:
        prompts = Prompts(self.prompter, documents)
        values = score_prompts(prompts, self.score_batch, self.label_count, self.batch_tokens, self.threads)
        return Scores.of(values, cut=prompts.cut)


def score_prompts(
    prompts: Prompts, backend: Backend, label_count: int, batch_tokens: int, threads: int = 1
) -> np.ndarray:
    """[segments, labels]"""
    slot_starts = offsets(np.diff(prompts.spans)[:, 0])
    scores = np.empty((slot_starts[-1], label_count), np.float32)  # a row a slot
    segments = np.arange(len(scores)) + np.repeat(
        prompts.spans[:, 0] - slot_starts[:-1], np.diff(slot_starts)
    )
    with ThreadPoolExecutor(threads) as pool:  # starts no thread until it is given work
        for start in range(0, len(prompts), PROMPTS_AT_ONCE):
            built = [prompts[index] for index in range(start, min(start + PROMPTS_AT_ONCE, len(prompts)))]
            groups = list(by_length(built, batch_tokens))
            each = pool.map if threads > 1 and len(groups) > 1 else map
            batches = (pack([built[index] for index in group]) for group in groups)
            rows = [
                row
                for group in groups
                for at in group
                for row in range(*slot_starts[start + at : start + at + 2])
            ]
            scores[rows] = np.concatenate(list(each(backend, batches)))
    if not prompts.prompter.template.joint:
        return pool_windows(scores, prompts.window_starts[:-1], prompts.prompter.usual_windows)
    totals = np.zeros((len(prompts.owner), label_count), np.float32)
    np.add.at(totals, segments, scores)  # a sentence that lies in two windows gets the mean of its scores
    return totals / np.bincount(segments)[:, None].astype(np.float32)
