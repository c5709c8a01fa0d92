"""Scores every segment through a template: batching, and merging overlapping windows."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from medcls.data import Document
from medcls.prompts.encoding import Prompter, Prompts
from medcls.prompts.packing import Batch, by_length, pack
from medcls.targets import Scores

logger = logging.getLogger(__name__)

Backend = Callable[[Batch], np.ndarray]  # → [slots, labels]
PROMPTS_AT_ONCE = 2048
MOST_UNKNOWN = 0.3  # with a larger share of [UNK], the text is in a language that the backbone cannot read
TOKENIZER_FILE = "tokenizer.json"


class PromptScorer:
    """Documents in, scores out, for any engine that can score a batch."""

    prompter: Prompter
    label_count: int
    batch_tokens: int
    threads = 1  # how many batches may be scored at once
    warned = False  # once is enough: a server scores hundreds of batches a second

    def score_batch(self, batch: Batch) -> np.ndarray:
        """[slots, labels]"""
        raise NotImplementedError

    def scores(self, documents: Sequence[Document]) -> Scores:
        prompts = Prompts(self.prompter, documents)
        if not self.warned and (share := prompts.unknown_share) > MOST_UNKNOWN:
            self.warned = True
            logger.warning("%.0f%% of these texts' tokens are unknown to the model.", 100 * share)
        values = score_prompts(prompts, self.score_batch, self.label_count, self.batch_tokens, self.threads)
        return Scores.of(values, cut=prompts.cut)


def score_prompts(
    prompts: Prompts, backend: Backend, label_count: int, batch_tokens: int, threads: int = 1
) -> np.ndarray:
    """[segments, labels]; a segment that lies in two windows gets the mean of its scores."""
    totals = np.zeros((len(prompts.owner), label_count), np.float32)
    counts = np.zeros((len(prompts.owner), 1), np.float32)
    with ThreadPoolExecutor(threads) as pool:  # starts no thread until it is given work
        for start in range(0, len(prompts), PROMPTS_AT_ONCE):
            built = [prompts[index] for index in range(start, min(start + PROMPTS_AT_ONCE, len(prompts)))]
            groups = [[built[index] for index in indices] for indices in by_length(built, batch_tokens)]
            each = pool.map if threads > 1 and len(groups) > 1 else map
            scores = np.concatenate(list(each(backend, map(pack, groups))))
            segments = np.concatenate([prompt.segments for group in groups for prompt in group])
            np.add.at(totals, segments, scores)
            np.add.at(counts, segments, 1)
    return totals / counts
