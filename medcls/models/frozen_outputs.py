"""The frozen layers' output for each sequence, kept so that no epoch, fold or member computes it again."""

import hashlib
import tempfile
import weakref
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from medcls.prompts.packing import Batch

LARGEST = 4 * 2**30  # bytes on disk


class FrozenOutputs:
    """For one backbone and one number of frozen layers. They lie in a file, so memory stays flat."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115  it is closed with this object
        weakref.finalize(self, self.file.close)
        self.places: dict[bytes, tuple[int, int]] = {}  # by a digest of the sequence: its start and its size
        self.size = 0

    def of(self, batch: Batch, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """[tokens, hidden]. `compute` gives that for the batch, and is called if any sequence is new."""
        spans = [slice(*ends) for ends in pairwise(batch.starts.tolist())]
        keys = [
            hashlib.blake2b(
                batch.tokens[span].tobytes() + batch.positions[span].tobytes(), digest_size=16
            ).digest()
            for span in spans
        ]
        if not all(key in self.places for key in keys):
            outputs = compute()
            if self.size + outputs.nbytes > LARGEST:
                return outputs
            self.file.seek(self.size)
            for key, span in zip(keys, spans, strict=True):
                if key not in self.places:
                    self.places[key] = self.size, self.file.write(outputs[span].data)
                    self.size += self.places[key][1]
        stored = bytearray()  # read back even now, so that a sequence always has the very same bits
        for start, size in map(self.places.__getitem__, keys):
            self.file.seek(start)
            stored += self.file.read(size)
        return np.frombuffer(stored, np.float32).reshape(len(batch.tokens), -1)

    @property
    def is_full(self) -> bool:
        return self.size > 0.99 * LARGEST
