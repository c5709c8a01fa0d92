"""Scores that took a training of their own. They are kept, so that a resumed run does not repeat it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from medcls.compute import Ops, paddle
from medcls.errors import MedclsError
from medcls.files import atomic, remove
from medcls.training.checkpoints import ZIP_DAMAGE
from medcls.training.peers import Peers


@dataclass
class Stage:
    """Where one training keeps its checkpoints, and the scores of the trainings that lead up to it."""

    ops: Ops
    folder: Path | None  # None keeps nothing, as on every process but the leader
    seconds: float = 0.0  # what its scores took to get, in this attempt or an earlier one

    def scores(self, name: str, compute: Callable[["Stage"], np.ndarray]) -> np.ndarray:
        """What `compute` gives, from an earlier attempt if there was one. The same on every process."""
        inner, peers = Stage(self.ops, self.folder and self.folder / name), Peers(self.ops)
        path = inner.folder and inner.folder.with_suffix(".npz")
        if peers.ask_leader(bool(path and path.exists())):
            scores, seconds = _read(path) if path else (np.zeros(0, np.float32), 0.0)
        else:
            started = time.monotonic()
            scores, seconds = compute(inner).astype(np.float32), time.monotonic() - started
            if path and inner.folder:
                with atomic(path) as scratch:
                    np.savez(scratch, scores=scores, seconds=seconds)  # a zip, whose checksum shows damage
                remove(inner.folder)
        self.seconds += seconds
        if peers.count == 1:
            return scores
        peers.copy_leader([shared := paddle.to_tensor(np.resize(scores, peers.ask_leader(scores.shape)))])
        return shared.numpy()


def _read(path: Path) -> tuple[np.ndarray, float]:
    try:
        with np.load(path) as archive:
            return archive["scores"], float(archive["seconds"])
    except ZIP_DAMAGE as error:
        raise MedclsError(f"{path} is damaged ({error}). Delete it to train that part again.") from None
