"""Runs a Paddle Inference export."""

import json
import math
import struct
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from medcls.compute import Ops, paddle
from medcls.errors import MedclsError
from medcls.inference.cores import thread_count
from medcls.inference.exported import ExportScorer, damaged
from medcls.models.prompt_network import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS
from medcls.prompts.encoding import Prompter
from medcls.prompts.packing import Batch, Grid

PROGRAM_FILE, WEIGHTS_FILE = "model.json", "model.pdiparams"
# Paddle also has operations that read files, write them and call Python, so a program may use only these.
ARITHMETIC = {
    *("p", "combine", "data", "fetch", "full", "full_int_array", "cast", "assign", "shape", "shape64"),
    *("embedding", "gather", "gather_nd", "slice", "stack", "reshape", "transpose", "unsqueeze"),
    *("add", "scale", "matmul", "linear_v2", "gelu", "softmax", "layer_norm", "multiply", "sum", "rsqrt"),
}


class PaddleScorer(ExportScorer):
    def __init__(self, folder: Path, prompter: Prompter, label_count: int, ops: Ops) -> None:
        super().__init__(folder, (PROGRAM_FILE, WEIGHTS_FILE), prompter, label_count)
        self.ops, self.batch_tokens = ops, GPU_BATCH_TOKENS if ops.on_gpu else CPU_BATCH_TOKENS
        try:
            _refuse_side_effects(folder / PROGRAM_FILE)
            _refuse_short_weights(self.files[WEIGHTS_FILE])
            with ops.session():
                self.predictor = paddle.inference.create_predictor(_config(folder, ops))
        except MedclsError:
            raise
        except Exception as error:  # Paddle maps its errors to half of Python's built-in ones
            raise damaged(folder, error) from None

    def session(self) -> AbstractContextManager[None]:
        return self.ops.session()  # which also keeps a second thread out of the predictor

    def run_batch(self, batch: Batch) -> list[np.ndarray]:
        inputs = program_inputs(batch)
        for name in self.predictor.get_input_names():
            self.predictor.get_input_handle(name).copy_from_cpu(np.ascontiguousarray(inputs[name]))
        self.predictor.run()
        return [
            self.predictor.get_output_handle(name).copy_to_cpu() for name in self.predictor.get_output_names()
        ]


def program_inputs(batch: Batch) -> dict[str, np.ndarray]:
    rows, slot_rows = Grid.of(batch.starts), Grid.of(batch.slot_starts)
    return {
        "tokens": batch.tokens,
        "positions": batch.positions,
        "slots": batch.slots,
        "grid": rows.tokens,
        "mask": rows.mask,
        "cells": rows.cells,
        "slot_grid": slot_rows.tokens,
        "slot_cells": slot_rows.cells,
    } | ({} if batch.pairs is None else {"pairs": batch.pairs})


def _config(folder: Path, ops: Ops) -> Any:
    config = paddle.inference.Config(str(folder / PROGRAM_FILE), str(folder / WEIGHTS_FILE))
    config.disable_glog_info()
    if ops.on_gpu:
        config.enable_use_gpu(256, int(ops.device.removeprefix("gpu:")))
    else:
        config.disable_onednn()  # it would build and keep kernels for every shape of batch
        config.set_cpu_math_library_num_threads(thread_count())
    return config


def _refuse_short_weights(content: np.ndarray) -> None:
    """Paddle does not notice a last tensor that is cut short. Each is a header, a description and floats."""
    end, header = 0, struct.Struct("<IQIi")
    while end < len(content):
        start, size = end + header.size, header.unpack_from(content.data, end)[-1]
        tensor = paddle.base.proto.framework_pb2.VarType.TensorDesc.FromString(bytes(content[start:][:size]))
        end = start + abs(size) + 4 * abs(math.prod(tensor.dims))
    if end != len(content):
        raise ValueError(f"{WEIGHTS_FILE} is cut short")


def _refuse_side_effects(path: Path) -> None:
    def check(node: dict[str, Any]) -> dict[str, Any]:
        for operation in node.get("ops", ()):
            if (name := operation["#"].split(".", 1)[-1]) not in ARITHMETIC:  # after its dialect's number
                raise MedclsError(
                    f"{path} uses {name!r}, which is no part of an export. Export the model again."
                )
        return node

    json.loads(path.read_text(encoding="utf-8"), object_hook=check)
