"""Predictions in order of one label's probability, however many there are."""

import heapq
import logging
import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from medcls.data.document import Prediction
from medcls.data.labels import known_label

log = logging.getLogger(__name__)

BATCH_BYTES = 2**24  # of records that are sorted in memory at a time


def labels_to_show(
    labels: Sequence[str], probabilities: bool, rank_by: str | None
) -> tuple[str | None, Sequence[str]]:
    """`rank_by` as the model spells it, and those of its `labels` whose probabilities are to be given."""
    label = None if rank_by is None else known_label(rank_by, labels)
    return label, labels if probabilities else [label] if label else []


def ranked(
    predictions: Iterable[Prediction], label: str, scratch: Path | None = None
) -> Iterator[Prediction]:
    """Each with its `rank`, the likeliest to have `label` first. Equals keep their order.

    An abstract counts as its likeliest sentence. Records with no answer come last, and have no rank.
    Sorted batches wait in a nameless file in the folder `scratch`, and are then merged.
    """

    def key(prediction: Prediction) -> float:
        return min((-own[label] for own in prediction.probabilities if own), default=math.inf)

    with SpooledTemporaryFile(BATCH_BYTES, dir=str(scratch) if scratch else None) as spool:
        bounds = [0]
        for batch in _batches((key(prediction), pickle.dumps(prediction)) for prediction in predictions):
            for _, record in sorted(batch, key=itemgetter(0)):
                spool.write(record)
            bounds.append(spool.tell())
        unranked = 0
        merged = heapq.merge(*(_read(spool, *span) for span in pairwise(bounds)), key=key)
        for rank, prediction in enumerate(merged, 1):
            if any(prediction.probabilities):
                yield replace(prediction, rank=rank)
            else:
                unranked += 1
                yield prediction
    if unranked:
        log.warning(
            "Records with no text that the model can read: %s. They come last, with no rank. "
            "Look at them yourself.",
            f"{unranked:,}",
        )


def _batches(records: Iterable[tuple[float, bytes]]) -> Iterator[list[tuple[float, bytes]]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        if (size := size + len(record[1])) >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _read(spool: IO[bytes], position: int, stop: int) -> Iterator[Prediction]:
    while position < stop:
        spool.seek(position)  # the other batches share the file
        prediction = pickle.load(spool)
        position = spool.tell()
        yield prediction
