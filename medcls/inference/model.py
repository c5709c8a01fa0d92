"""A trained model of any kind: documents in, predictions out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from medcls.data import Document, Prediction
from medcls.errors import MedclsError
from medcls.files import atomic
from medcls.inference.decoding import chain_scores, softmax
from medcls.inference.manifest import Manifest
from medcls.prompts.packing import offsets

SEGMENTS_AT_FIRST, SEGMENTS_AT_ONCE = 16, 4096


class Scorer(Protocol):
    trimmed: int  # how many texts it has had to cut

    def scores(self, documents: Sequence[Document]) -> np.ndarray:
        """[segments, labels], the segments of all the documents in order."""

    def save(self, folder: Path) -> None: ...


@dataclass
class Model:
    manifest: Manifest
    scorer: Scorer

    def scores(self, documents: Sequence[Document]) -> np.ndarray:
        """[segments, labels], before the temperature."""
        scores = self.scorer.scores(documents)
        if self.manifest.transitions is None:
            return scores
        return chain_scores(scores, offsets([len(d.segments) for d in documents]), self.manifest.transitions)

    def probabilities(self, documents: Sequence[Document]) -> np.ndarray:
        """[segments, labels]"""
        return softmax(self.scores(documents) / self.manifest.temperature)

    def predict(self, documents: Iterable[Document]) -> Iterator[Prediction]:
        """One prediction a document, in order, in flat memory."""
        for chunk in chunks(documents):
            yield from self.decide(chunk, self.probabilities(chunk))

    def decide(self, documents: Sequence[Document], probabilities: np.ndarray) -> Iterator[Prediction]:
        labels = [self.manifest.labels[index] for index in probabilities.argmax(1)]
        scores, stop = probabilities.max(1).tolist(), 0
        for document in documents:
            start, stop = stop, stop + len(document.segments)
            yield Prediction(document, tuple(labels[start:stop]), tuple(scores[start:stop]))

    def save(self, folder: Path) -> None:
        check_vacant(folder)
        with atomic(folder) as scratch:
            scratch.mkdir()
            self.scorer.save(scratch)
            self.manifest.write(scratch)


def check_vacant(folder: Path) -> None:
    """A model is written beside `folder` and then takes its place, which not every empty folder allows."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MedclsError(f"{folder} exists and is not empty. Name a new folder, or delete that one.")
    if folder.is_symlink() or os.path.ismount(folder) or (folder.exists() and folder.samefile(".")):
        raise MedclsError(
            f"{folder} is a link, a mount point or the working directory. Name a new folder inside it."
        )


def chunks(documents: Iterable[Document], *, growing: bool = False) -> Iterator[list[Document]]:
    """`growing` chunks start small, so that the first answers come at once."""
    chunk, size, limit = [], 0, SEGMENTS_AT_FIRST if growing else SEGMENTS_AT_ONCE
    for document in documents:
        chunk.append(document)
        size += len(document.segments) or 1
        if size >= (limit := min(limit, SEGMENTS_AT_ONCE)):
            yield chunk
            chunk, size, limit = [], 0, 4 * limit
    if chunk:
        yield chunk


def label_indices(documents: Iterable[Document], labels: Sequence[str]) -> np.ndarray:
    """[segments]: each one's label as an index, or -1 where it is context only."""
    index: dict[str | None, int] = {label: position for position, label in enumerate(labels)} | {None: -1}
    return np.fromiter((index[label] for document in documents for label in document.labels), np.int64)
