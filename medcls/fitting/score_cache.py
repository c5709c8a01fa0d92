"""Scores that took a training of their own. They are kept, so that a resumed run does not repeat it."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from medcls.errors import ZIP_DAMAGE, MedclsError
from medcls.files import atomic, remove
from medcls.targets import Scores
from medcls.training.distributed import Processes


@dataclass
class ScoreCache:
    """One training's checkpoints lie in `folder`, until the scores that it gave replace them."""

    folder: Path | None = None  # None keeps nothing, as on every process but the leader
    processes: Processes = field(default_factory=Processes)
    seconds: float = 0.0  # what the scores took to get, in this attempt or an earlier one
    started: float = field(default_factory=lambda: time.monotonic())  # tests replace the clock

    def entry(self, name: str) -> "ScoreCache":
        """For a training that leads up to this one."""
        return ScoreCache(self.folder and self.folder / name, self.processes)

    @property
    def is_written(self) -> bool:
        return bool(self.folder and self.folder.with_suffix(".npz").exists())

    def read(self) -> Scores | None:
        """What an earlier attempt wrote. Like `write`, it gives the same on every process."""
        path, scores = self.folder and self.folder.with_suffix(".npz"), Scores.of(np.zeros(0, np.float32))
        if not self.processes.ask_leader(self.is_written):
            return None
        if path:
            try:
                with np.load(path) as archive:
                    scores, self.seconds = Scores.of(archive["scores"]), float(archive["seconds"])
                    scores.notes[:] = archive.get("notes", "")
            except ZIP_DAMAGE as error:
                raise MedclsError(
                    f"{path} is damaged ({error}). Delete it to train that part again."
                ) from None
        return self._shared(scores)

    def write(self, scores: Scores) -> Scores:
        values, self.seconds = scores.values.astype(np.float32), time.monotonic() - self.started
        if self.folder:
            with atomic(self.folder.with_suffix(".npz")) as scratch:  # a zip, whose checksum shows damage
                np.savez(scratch, scores=values, notes=scores.notes, seconds=self.seconds)
            remove(self.folder)
        return self._shared(Scores(values, scores.notes))

    def _shared(self, scores: Scores) -> Scores:
        values = self.processes.leaders_array(scores.values)
        return Scores(values, scores.notes) if self.processes.leads else Scores.of(values)
