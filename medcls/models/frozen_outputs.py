"""What frozen layers give for each sequence, kept so that no epoch, fold or later run computes it again."""

import hashlib
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from medcls.errors import ZIP_DAMAGE
from medcls.files import atomic
from medcls.prompts.packing import Batch, Prompt, pack

LARGEST = 4 * 2**30  # bytes on disk
LARGEST_SAVED = 2**30


class FrozenOutputs:
    """They lie in a temporary file, so memory stays flat."""

    def __init__(self, source: str = "", earlier: Path | None = None) -> None:
        """`source` tells apart whatever else decides an output. `earlier` is a file that `save` wrote."""
        self.file = tempfile.TemporaryFile()  # noqa: SIM115  it is closed with this object
        weakref.finalize(self, self.file.close)
        self.source, self.size = source.encode(), 0
        self.places: dict[str, tuple[int, int]] = {}  # by a digest of the sequence: its start and its size
        self.earlier: zipfile.ZipFile | None = None
        with suppress(*ZIP_DAMAGE):  # then they are computed again
            self.earlier = zipfile.ZipFile(earlier) if earlier else None

    def of(self, batch: Batch, compute: Callable[[Batch], Sequence[np.ndarray]]) -> np.ndarray:
        """The sequences' outputs, flat and end to end. `compute` gives one for each of the new sequences."""
        keys = list(map(self._key, batch.prompts))
        found = [self._find(key) for key in keys]
        if new := [at for at, output in enumerate(found) if not output]:
            part = batch if len(new) == len(keys) else pack([batch.prompts[at] for at in new])
            for at, output in zip(new, compute(part), strict=True):
                found[at] = self._keep(keys[at], output.tobytes())
        return np.frombuffer(bytearray().join(found), np.float32)

    def save(self, path: Path) -> None:
        """Only what this run has read, so a text that has left the table leaves the file too."""
        if self.earlier:
            self.earlier.close()
        self.earlier = None
        if 0 < self.size <= LARGEST_SAVED:
            with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
                for key in self.places:
                    archive.writestr(key, self._find(key))

    @property
    def is_full(self) -> bool:
        return self.size > 0.99 * LARGEST

    def _key(self, prompt: Prompt) -> str:
        parts = (prompt.tokens, () if prompt.positions is None else prompt.positions, prompt.texts)
        sequence = b"|".join(np.asarray(part, np.int64).tobytes() for part in parts)
        return hashlib.blake2b(self.source + sequence, digest_size=16).hexdigest()

    def _find(self, key: str) -> bytes:
        """Empty for a new sequence."""
        if key in self.places:
            start, size = self.places[key]
            self.file.seek(start)
            return self.file.read(size)
        with suppress(*ZIP_DAMAGE):  # each entry of a zip has a checksum
            return self._keep(key, self.earlier.read(key)) if self.earlier else b""
        return b""

    def _keep(self, key: str, output: bytes) -> bytes:
        if key in self.places:  # it was twice in one batch, and must always have the very same bits
            return self._find(key)
        if self.size + len(output) <= LARGEST:
            self.file.seek(self.size)
            self.places[key] = self.size, self.file.write(output)
            self.size += len(output)
        return output
