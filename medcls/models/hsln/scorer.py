"""HSLN's network with its words: scoring, saving and loading."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.errors import MedclsError
from medcls.inference import Manifest
from medcls.models.hsln.network import Abstracts, Network
from medcls.models.hsln.vocabulary import Sentences, runs
from medcls.models.weights import load_weights, save_weights
from medcls.targets import Scores

CPU_BATCH_TOKENS, GPU_BATCH_TOKENS = 8192, 65536
TOKENS_A_SENTENCE = 8  # what a sentence's own vector counts for in a batch
WORDS_FILE = "words.json"  # hashes of the words, so that a model holds no names; format 1 spelt them out


def disguise(word: str) -> str:
    return hashlib.blake2b(word.encode(), digest_size=8).hexdigest()


class HslnScorer:
    def __init__(self, words: list[str], label_count: int, sizes: dict[str, Any], ops: Ops) -> None:
        """`words` are as `disguise` gives them, and `sizes` is the manifest's `network`."""
        self.words, self.label_count, self.max_length, self.ops = words, label_count, sizes["max_length"], ops
        self.numbers = {word: number for number, word in enumerate(words)}
        self.network = Network(len(words), sizes["dimensions"], label_count, sizes["encoder"], sizes["width"])

    def scores(self, documents: Sequence[Document]) -> Scores:
        number_of = cache(lambda word: self.numbers.get(disguise(word), 0))
        sentences = Sentences.of(documents, number_of, self.max_length)
        scores = [np.empty((0, self.label_count), np.float32)]
        with self.ops.session(), self.ops.autocast(), paddle.no_grad():
            for members in self._batches(documents, sentences.starts):
                scores.append(self.network(Abstracts.of(sentences, members), self.ops).numpy())
        return Scores.of(np.concatenate(scores), cut=sentences.cut)

    def _batches(self, documents: Sequence[Document], starts: np.ndarray) -> Iterator[list[np.ndarray]]:
        members, size = [], 0
        for first, stop in runs(documents):
            members.append(np.arange(first, stop))
            size += starts[stop] - starts[first] + TOKENS_A_SENTENCE * (stop - first)
            if size >= (GPU_BATCH_TOKENS if self.ops.on_gpu else CPU_BATCH_TOKENS):
                yield members
                members, size = [], 0
        if members:
            yield members

    def save(self, folder: Path) -> None:
        save_weights(self.network, folder)
        (folder / WORDS_FILE).write_text(json.dumps(self.words), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, ops: Ops) -> "HslnScorer":
        try:
            words = json.loads((folder / WORDS_FILE).read_bytes())
        except (FileNotFoundError, ValueError):
            raise MedclsError(f"{folder / WORDS_FILE} is missing or damaged. Copy the model again.") from None
        words = list(map(disguise, words)) if manifest.format_version == 1 else words
        scorer = cls(words, len(manifest.labels), manifest.network, ops)
        load_weights(scorer.network, folder)
        return scorer
