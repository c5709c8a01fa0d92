"""The processes of one run under `paddle.distributed.launch`. Alone, every method does nothing."""

import json
import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from medcls.compute import Ops, paddle


class Peers:
    def __init__(self, ops: Ops) -> None:
        self.rank = int(os.environ.get("PADDLE_TRAINER_ID", "0"))
        self.count = int(os.environ.get("PADDLE_TRAINERS_NUM", "1"))
        self.leads = self.rank == 0  # the leader alone validates, and reads and writes the run folder
        if self.count > 1:
            _connect("nccl" if ops.on_gpu else "gloo")

    def add_up(self, tensors: Sequence[paddle.Tensor]) -> None:
        for tensor in tensors if self.count > 1 else ():
            paddle.distributed.all_reduce(tensor)

    def copy_leader(self, tensors: Sequence[paddle.Tensor]) -> None:
        for tensor in tensors if self.count > 1 else ():
            paddle.distributed.broadcast(tensor, src=0)

    def ask_leader(self, value: Any) -> Any:
        """The leader's `value`, which travels as JSON."""
        if self.count == 1:
            return value
        message = np.frombuffer(json.dumps(value).encode(), np.uint8).astype(np.int32)
        self.copy_leader([size := paddle.to_tensor([len(message)])])
        self.copy_leader([body := paddle.to_tensor(np.resize(message, int(size.item())))])
        return json.loads(body.numpy().astype(np.uint8).tobytes())


@cache
def _connect(backend: str) -> None:
    os.environ.setdefault("PADDLE_DISTRI_BACKEND", backend)
    paddle.distributed.init_parallel_env()
