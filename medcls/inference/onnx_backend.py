"""Runs an ONNX export on ONNX Runtime."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import Message

from medcls.errors import MedclsError
from medcls.inference.cores import thread_count
from medcls.inference.exported import ExportScorer, damaged
from medcls.prompts.encoding import Prompter
from medcls.prompts.packing import Batch

GRAPH_FILE, WEIGHTS_FILE = "model.onnx", "model.onnx.data"
PAIRS = "pairs"  # an input that only a model of pairs has
IR_VERSION, OPSET = 9, 20


class OnnxScorer(ExportScorer):
    batch_tokens = 256  # products are at full speed by then, and a few dozen queries still fill two cores

    def __init__(self, folder: Path, prompter: Prompter, label_count: int) -> None:
        super().__init__(folder, (GRAPH_FILE, WEIGHTS_FILE), prompter, label_count)
        self.threads, self.path = thread_count(), folder / GRAPH_FILE
        runtime = _runtime()
        try:
            _refuse_other_files(self.path)
            self.runtime = _session(runtime, str(self.path), unsigned_weights=_products_saturate())
        except MedclsError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise damaged(folder, error) from None

    def run_batch(self, batch: Batch) -> list[np.ndarray]:
        return self.runtime.run(None, graph_inputs(batch))


def graph_inputs(batch: Batch) -> dict[str, np.ndarray]:
    """Neighbouring sequences with as many tokens and slots form a block, which attention takes unpadded."""
    shapes = np.diff([batch.starts, batch.slot_starts])
    edges = np.flatnonzero(np.concatenate([[True], np.diff(shapes).any(0), [True]]))
    return {
        "tokens": batch.tokens,
        "positions": batch.positions,
        "slots": batch.slots,
        "block_sizes": np.diff(edges),
        "block_starts": batch.starts[edges],
        "block_slot_starts": batch.slot_starts[edges],
    } | ({} if batch.pairs is None else {PAIRS: batch.pairs})


def _runtime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it reports its use to Microsoft
    import onnxruntime

    return onnxruntime


def _session(runtime: ModuleType, model: str | bytes, unsigned_weights: bool = False) -> Any:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # each core takes whole batches, so none waits for another
    options.log_severity_level = 4  # errors are raised as well
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned_weights)))
    if not unsigned_weights:  # that conversion is one of the optimiser's passes
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # The graph is written as it should run: fusing Add with LayerNormalization makes them much slower.
    return runtime.InferenceSession(
        model, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


@cache
def _products_saturate() -> bool:
    """Without VNNI, x86 sums pairs of uint8 × int8 products in 16 bits. Unsigned weights avoid that."""
    make, left, right = onnx.helper, np.full((16, 16), 255, np.uint8), np.full((16, 16), 127, np.int8)
    graph = make.make_graph(
        [make.make_node("MatMulInteger", ["left", "right"], ["product"])],
        "probe",
        [make.make_tensor_value_info("left", onnx.TensorProto.UINT8, left.shape)],
        [make.make_tensor_value_info("product", onnx.TensorProto.INT32, left.shape)],
        [onnx.numpy_helper.from_array(right, "right")],
    )
    model = make.make_model(graph, ir_version=IR_VERSION, opset_imports=[make.make_opsetid("", OPSET)])
    (product,) = _session(_runtime(), model.SerializeToString()).run(None, {"left": left})
    return bool((product != 16 * 255 * 127).any())


def _refuse_other_files(path: Path) -> None:
    """Any tensor of an ONNX graph, however deeply nested, may name a file to be read from."""
    for tensor in _tensors(onnx.load(path, load_external_data=False)):
        for entry in tensor.external_data:
            if entry.key == "location" and entry.value != WEIGHTS_FILE:
                raise MedclsError(
                    f"{path} reads {entry.value!r}, which is no part of an export. Export the model again."
                )


def _tensors(message: Message) -> Iterator[onnx.TensorProto]:
    if isinstance(message, onnx.TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _tensors(inner)
