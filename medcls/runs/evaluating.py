"""`medcls evaluate`: one saved model, or two, on a labelled file."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from medcls.comparison import compare, shared_target
from medcls.data import Document, ReadOptions
from medcls.data.labels import known_label
from medcls.errors import MedclsError
from medcls.families.saved import load_model
from medcls.files import checksum
from medcls.runs.scoring import score, trained_on
from medcls.runs.splits import left_out_message, read_to_score
from medcls.targets import Target

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """A labelled file, and how models are to be scored on it."""

    file: Path
    options: ReadOptions
    ignore: Sequence[str]
    titles: Path | None
    keep_seen: bool
    rank_by: str | None
    device: str
    precision: str

    def of(self, folder: Path) -> dict[str, Any]:
        """Score the model in `folder` on the rows that it was not trained on."""
        model = load_model(folder, self.device, self.precision)
        rank_by = self.rank_by and known_label(self.rank_by, model.manifest.labels)  # before the long part
        documents = unseen = self._read(model.manifest.target, model.manifest.columns)
        if not self.keep_seen:
            unseen = self._leave_out(trained_on(folder, documents), documents)
        metrics = score(model, unseen, "given", self.file, rank_by=rank_by)
        return metrics | {"left_out": len(documents) - len(unseen)}

    def of_both(self, folder: Path, against: Path) -> dict[str, Any]:
        """Compare the models on the rows that neither was trained on."""
        model, other = (load_model(path, self.device, self.precision) for path in (folder, against))
        target, familiar = shared_target(model, other), model.manifest.columns
        rank_by = self.rank_by and known_label(self.rank_by, target.labels)
        documents = others = self._read(target, familiar)
        if (texts := other.manifest.columns.get("text_column")) != familiar.get("text_column"):
            # Each model reads the texts that it was trained on, such as the title alone.
            others = self._read(target, {**familiar, "text_column": texts})
        twins = {(row.origin, row.id): row for row in others}
        if not (pairs := [(row, twins[key]) for row in documents if (key := (row.origin, row.id)) in twins]):
            raise MedclsError(
                f"{self.file} has no labelled row with a text for both models. Fill in their columns."
            )
        documents, others = map(list, zip(*pairs, strict=True))
        if not self.keep_seen:
            seen = trained_on(folder, documents) | trained_on(against, others)
            documents, others = self._leave_out(seen, documents), list(compress(others, ~seen))
        return {
            "model": str(folder),
            "against": str(against),
            "file": self.file.name,
            "sha256": checksum(self.file),
            "left_out": len(pairs) - len(documents),
            **compare(model, other, documents, others, rank_by),
        }

    def _read(self, target: Target, familiar: Mapping[str, Any]) -> list[Document]:
        options = replace(self.options, familiar=familiar)
        return read_to_score(self.file, target, options, self.ignore, self.titles)

    def _leave_out(self, seen: np.ndarray, documents: Sequence[Document]) -> list[Document]:
        """The documents that are not `seen`. The user is told how many were."""
        if seen.any():
            message = f"{self.file}: {left_out_message(int(seen.sum()), len(seen), '--keep-seen')}"
            if seen.all():
                raise MedclsError(message)
            logger.warning("%s", message)
        return list(compress(documents, ~seen))
