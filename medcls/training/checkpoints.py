"""Snapshots of training. Each is one file, written atomically, and checked by CRC as it is read."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from medcls.compute import paddle, to_array
from medcls.errors import ZIP_DAMAGE, MedclsError
from medcls.files import atomic
from medcls.training.plan import History


class Checkpoints:
    """A folder with the latest snapshot and the best one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, step: int | None) -> Path:
        return self.folder / f"step-{step}.zip"

    def latest_step(self) -> int | None:
        return max(
            (int(path.stem.removeprefix("step-")) for path in self.folder.glob("step-*.zip")), default=None
        )

    def write(self, history: History, tensors: Mapping[str, paddle.Tensor]) -> None:
        path = self._path(len(history.losses))
        # A zip takes one tensor at a time, where safetensors would need a copy of them all.
        with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            archive.writestr("history.json", json.dumps(asdict(history)))
            for name, tensor in tensors.items():
                archive.writestr(name, to_array(tensor).reshape(-1).view(np.uint8).data)
        for other in set(self.folder.glob("*step-*.zip")) - {path, self._path(history.best_step)}:
            other.unlink()

    def read(self, step: int, tensors: Mapping[str, paddle.Tensor]) -> History:
        """Set `tensors` to their values at `step`."""
        try:
            with zipfile.ZipFile(self._path(step)) as archive:
                for name, tensor in tensors.items():
                    tensor.set_value(np.frombuffer(archive.read(name), np.float32).reshape(tensor.shape))
                return History(**json.loads(archive.read("history.json")))
        except ZIP_DAMAGE as error:
            raise MedclsError(
                f"{self._path(step)} is damaged ({str(error)[:80]}). "
                "Delete the step-*.zip files there, and repeat the command to train that part again."
            ) from None
