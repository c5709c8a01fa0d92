"""A trained model of any kind: documents in, predictions out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from medcls.data import Document, Prediction
from medcls.data.document import UNREADABLE
from medcls.data.seen import Seen
from medcls.errors import MedclsError
from medcls.files import atomic
from medcls.inference.manifest import Manifest
from medcls.inference.scripts import unreadable
from medcls.prompts.packing import offsets
from medcls.targets import Answers, Calibration, Scores
from medcls.targets.chain import chain_scores

SEGMENTS_AT_FIRST, SEGMENTS_AT_ONCE = 16, 4096
SEEN_FILE = "seen.npy"


class Scorer(Protocol):
    def scores(self, documents: Sequence[Document]) -> Scores:
        """A row for each segment of all the documents, in order."""

    def save(self, folder: Path) -> None: ...


@dataclass
class Model:
    manifest: Manifest
    scorer: Scorer
    seen: Seen | None = None  # its training texts, and its teachers'; older models have no such record

    @property
    def calibration(self) -> Calibration:
        return Calibration(*(getattr(self.manifest, name) for name in Calibration._fields))

    @calibration.setter
    def calibration(self, fitted: Calibration) -> None:
        self.manifest = self.manifest.model_copy(update=fitted._asdict())

    @property
    def is_calibrated(self) -> bool:
        return self.calibration != Calibration()

    def scores(self, documents: Sequence[Document]) -> Scores:
        """Before calibration."""
        members = self.member_scores(documents)
        return blended(members, self.manifest.blend) if self.manifest.blend else members[0]

    def member_scores(self, documents: Sequence[Document]) -> list[Scores]:
        """A blend's prompt's and then its probe's. Any other model is its only member."""
        values, notes = self.scorer.scores(documents)
        if not np.isfinite(values).all():
            raise MedclsError(
                "The model gave a score that is not a number. Copy it again, or use precision fp32."
            )
        if scripts := self.manifest.scripts:
            texts = [text for document in documents for text in document.segments]
            notes[unreadable(texts, scripts)] = UNREADABLE
        first, *others = np.hsplit(values, 2) if self.manifest.blend else [values]
        if chain := self.manifest.transitions:
            first = chain_scores(first, offsets([len(document.segments) for document in documents]), chain)
        return [Scores(own, notes) for own in (first, *others)]

    def answers(self, documents: Sequence[Document]) -> Answers:
        return self.manifest.target.answer(self.scores(documents), self.calibration)

    def probabilities(self, documents: Sequence[Document]) -> np.ndarray:
        """[segments, labels]"""
        return self.answers(documents).probabilities

    def predict(self, documents: Iterable[Document], shown: Sequence[str] = ()) -> Iterator[Prediction]:
        """One prediction a document, in order, in flat memory, with the probabilities of labels `shown`."""
        target = self.manifest.target
        for chunk in chunks(documents):
            answers = self.answers(chunk)
            yield from (
                target.with_probabilities(chunk, answers, shown)
                if shown
                else target.predictions(chunk, answers)
            )

    def save(self, folder: Path) -> None:
        check_vacant(folder)
        with atomic(folder) as scratch:
            scratch.mkdir()
            self.scorer.save(scratch)
            self.seal(scratch)

    def seal(self, folder: Path) -> None:
        """Complete a folder that holds a scorer's files."""
        if self.seen is not None:
            self.seen.save(folder / SEEN_FILE)
        self.manifest.write(folder)


def blended(members: Sequence[Scores], weights: Iterable[float]) -> Scores:
    values = [weight * member.values for weight, member in zip(weights, members, strict=True)]
    return Scores(np.sum(values, 0), members[0].notes)


def check_vacant(folder: Path) -> None:
    """A model is written beside `folder` and then takes its place, which not every empty folder allows."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MedclsError(f"{folder} exists and is not empty. Name a new folder, or delete that one.")
    if folder.is_symlink() or os.path.ismount(folder) or (folder.exists() and folder.samefile(".")):
        raise MedclsError(
            f"{folder} is a link, a mount point or the working directory. Name a new folder inside it."
        )


def chunks(
    documents: Iterable[Document], *, growing: bool = False, small: bool = False
) -> Iterator[list[Document]]:
    """`growing` chunks start small, so that the first answers come at once. `small` ones stay so."""
    chunk, size, limit = [], 0, SEGMENTS_AT_FIRST if growing else SEGMENTS_AT_ONCE
    for document in documents:
        chunk.append(document)
        size += len(document.segments) or 1
        if size >= (limit := min(limit, SEGMENTS_AT_FIRST if small else SEGMENTS_AT_ONCE)):
            yield chunk
            chunk, size, limit = [], 0, 4 * limit
    if chunk:
        yield chunk
