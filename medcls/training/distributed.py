"""The processes of one run under `paddle.distributed.launch`. Alone, every method does nothing.

Each process needs the data and the backbone. N of them train the model that one would with N times the batch,
but for dropout's masks. For CPU processes (`--nproc_per_node`), CUDA_VISIBLE_DEVICES must be unset.
"""

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np


class Processes:
    def __init__(self, device: str | None = None) -> None:
        """Given the recipe's `device`, it joins the launcher's other processes; without one it is alone."""
        self.rank = int(os.environ.get("PADDLE_TRAINER_ID", "0")) if device else 0
        self.count = int(os.environ.get("PADDLE_TRAINERS_NUM", "1")) if device else 1
        self.leads = self.rank == 0  # the leader alone validates, and reads and writes the run folder
        self._paddle: Any = _connect(device) if self.count > 1 else None

    def add_up(self, tensors: Sequence[Any]) -> None:
        for tensor in tensors if self._paddle else ():
            self._paddle.distributed.all_reduce(tensor)

    def copy_leader(self, tensors: Sequence[Any]) -> None:
        for tensor in tensors if self._paddle else ():
            self._paddle.distributed.broadcast(tensor, src=0)

    def leaders_array(self, array: np.ndarray) -> np.ndarray:
        if not self._paddle:
            return array
        self.copy_leader([shape := self._paddle.to_tensor([len(array), array.size])])
        rows, size = shape.tolist()
        self.copy_leader([body := self._paddle.to_tensor(np.resize(array, (rows, size // rows)))])
        return body.numpy()

    def ask_leader(self, value: Any) -> Any:
        """The leader's `value`, which travels as JSON."""
        if not self._paddle:
            return value
        message = np.frombuffer(json.dumps(value).encode(), np.uint8).astype(np.int32)
        return json.loads(self.leaders_array(message).astype(np.uint8).tobytes())


@cache
def _connect(device: str) -> Any:
    from medcls.compute import choose_ops, paddle

    ops = choose_ops(device)
    paddle.set_device(ops.device)  # the launcher started this process for medcls alone
    os.environ.setdefault("PADDLE_DISTRI_BACKEND", "nccl" if ops.on_gpu else "gloo")
    paddle.distributed.init_parallel_env()
    return paddle
