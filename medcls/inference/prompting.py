"""Scores every segment through a template: batching, and merging overlapping windows."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document
from medcls.inference.model import chunks
from medcls.inference.probe import Probe, Reading, count_ngrams
from medcls.inference.sparse import SparseRows
from medcls.prompts.encoding import Prompter, Prompts
from medcls.prompts.packing import Batch, ranges, run_batches
from medcls.prompts.windows import pool_windows
from medcls.targets import Scores

TOKENIZER_FILE = "tokenizer.json"


class PromptScorer:
    """Documents in, scores out, for any engine that can run a batch. It has a head, a probe, or both."""

    prompter: Prompter
    label_count: int  # of the head; 0 if there is none
    probe: Probe | None = None
    # The `FrozenOutputs` of a network that is being fitted: its lower layers', and its probe's states.
    kept: Any = None
    kept_states: Any = None
    batch_tokens: int
    threads = 1  # how many batches may be run at once

    def run_batch(self, batch: Batch) -> Sequence[np.ndarray]:
        """The head's scores [slots, labels]; then for a probe, the states [tokens, hidden] at two depths."""
        raise NotImplementedError

    def read_batch(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The head's scores, and each text's mean states [slots × columns, 2, hidden]."""
        outputs = self.run_batch(batch)
        starts, stops = np.transpose(batch.texts)
        averaging = SparseRows.of_means(starts, stops - starts, len(batch.tokens))
        means = np.stack([averaging @ states for states in outputs[-2:]], 1)
        return outputs[0][:, : self.label_count], means

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def session(self) -> AbstractContextManager[object]:
        """Wraps every `run_batch`."""
        return nullcontext()

    def scores(self, documents: Sequence[Document]) -> Scores:
        """With both, the head's scores and then the probe's: [segments, 2 × labels]."""
        if not self.probe:
            prompts = Prompts(self.prompter, documents)
            with self.session():
                values = score_prompts(
                    prompts,
                    lambda batch: self.run_batch(batch)[0],
                    self.label_count,
                    self.batch_tokens,
                    self.threads,
                )
            return Scores.of(values, cut=prompts.cut)
        parts = [Scores.of(np.empty((0, self.label_count + len(self.probe.bias)), np.float32))]
        for chunk in chunks(document for document in documents if document.segments):  # states are large
            (values, notes), reading = self.read(chunk)
            parts.append(Scores(np.hstack([values, self.probe.scores(reading)]), notes))
        return Scores(*map(np.concatenate, zip(*parts, strict=True)))

    def read(self, documents: Sequence[Document]) -> tuple[Scores, Reading]:
        """One pass of the encoder gives both the head's scores and what a probe needs."""
        prompts = Prompts(self.prompter, documents)
        owners, states = _slot_segments(prompts), np.empty(0)
        values = np.empty((len(owners), self.label_count), np.float32)
        with self.session():
            batches = run_batches(prompts, self.read_batch, self.batch_tokens, self.threads)
            for slots, (scores, means) in batches:
                means = means.reshape(len(slots), -1, *means.shape[1:])
                if not states.size:  # only the engine knows their width
                    states = np.zeros((len(prompts.owner), *means.shape[1:]), np.float32)
                values[slots] = scores[: len(slots)]
                for segment, own in zip(owners[slots], means, strict=True):
                    states[segment] += own
        states /= np.bincount(owners)[:, None, None, None]  # the mean of a long text's windows
        counts = count_ngrams(*prompts.own_tokens(), len(states))
        reading = Reading(states, counts, np.diff(prompts.document_starts))
        return Scores.of(_merge(prompts, values), cut=prompts.cut), reading


def score_prompts(
    prompts: Prompts,
    backend: Callable[[Batch], np.ndarray],
    label_count: int,
    batch_tokens: int,
    threads: int = 1,
) -> np.ndarray:
    """[segments, labels], from a `backend` that gives [slots, labels]."""
    values = np.empty((np.diff(prompts.spans).sum(), label_count), np.float32)
    for slots, scores in run_batches(prompts, backend, batch_tokens, threads):
        values[slots] = scores
    return _merge(prompts, values)


def _slot_segments(prompts: Prompts) -> np.ndarray:
    """[slots]: the segment that each one asks about."""
    firsts, stops = prompts.spans.T
    return ranges(firsts, stops - firsts)


def _merge(prompts: Prompts, scores: np.ndarray) -> np.ndarray:
    """[slots, labels] → [segments, labels]"""
    if not prompts.prompter.template.joint:
        return pool_windows(scores, prompts.window_starts[:-1], prompts.prompter.usual_windows)
    segments, totals = _slot_segments(prompts), np.zeros((len(prompts.owner), scores.shape[1]), np.float32)
    np.add.at(totals, segments, scores)  # a sentence that lies in two windows gets the mean of its scores
    return totals / np.bincount(segments)[:, None].astype(np.float32)
