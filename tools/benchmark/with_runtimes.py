"""A Transformers model on ONNX Runtime in int8 and on OpenVINO, in the peers' own Python.

It is given tokens, so it pays for no reading, tokenising or writing, and it keeps its best batch size.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

# Neither runtime may report its use: OpenVINO does without a telemetry package that fails to import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

Batches = list[dict[str, np.ndarray]]
Runner = Callable[[Batches], object]
INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def convert(backbone: str, folder: Path) -> None:
    import torch
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model
    from transformers import AutoModelForSequenceClassification

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = AutoModelForSequenceClassification.from_pretrained(
                backbone, attn_implementation="eager"
            )

        def forward(self, *inputs: Any) -> Any:
            return self.model(**dict(zip(INPUTS, inputs, strict=True))).logits

    folder.mkdir(parents=True, exist_ok=True)
    model, plain, fused = Logits().eval(), folder / "plain.onnx", folder / "fused.onnx"
    config, axes = model.model.config, {name: {0: "batch", 1: "length"} for name in INPUTS}
    example = tuple(torch.ones(2, 8, dtype=torch.long).tril(4) for _ in INPUTS)  # padded, to keep the mask
    torch.onnx.export(
        model, example, plain, input_names=[*INPUTS], dynamic_axes=axes, opset_version=17, dynamo=False
    )
    optimised = optimize_model(str(plain), "bert", config.num_attention_heads, config.hidden_size)
    if (fusions := optimised.get_fused_operator_statistics())["Attention"] != config.num_hidden_layers:
        sys.exit(f"Attention was not fused, so ONNX Runtime would not be at its best: {fusions}")
    optimised.save_model_to_file(str(fused))
    quantize_dynamic(fused, folder / "partial.onnx", extra_options={"DefaultTensorType": TensorProto.FLOAT})
    fused.unlink()
    (folder / "partial.onnx").rename(folder / "int8.onnx")


def runners(folder: Path, threads: int) -> Iterator[tuple[str, str, Runner]]:
    """The peer, its setting, and the function that runs batches on it."""
    import onnxruntime
    import openvino

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "int8.onnx", options)
    kinds = {item.name: np.int32 if "int32" in item.type else np.int64 for item in session.get_inputs()}
    yield (
        "ONNX Runtime int8",
        "fused",
        lambda batches: [session.run(None, {k: b[k].astype(t) for k, t in kinds.items()}) for b in batches],
    )
    for hint in ("LATENCY", "THROUGHPUT")[:threads]:  # on one thread they are the same
        settings = {"PERFORMANCE_HINT": hint, "INFERENCE_NUM_THREADS": threads}
        compiled = openvino.Core().compile_model(folder / "plain.onnx", "CPU", settings)

        def run(batches: Batches, queue: Any = openvino.AsyncInferQueue(compiled)) -> None:  # noqa: B008
            for batch in batches:
                queue.start_async(batch)
            queue.wait_all()

        precision = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        yield "OpenVINO", f"{precision}, {hint.lower()}", run


def sorted_batches(rows: list[list[int]], size: int) -> Batches:
    rows, batches = sorted(rows, key=len), []
    for group in (rows[start : start + size] for start in range(0, len(rows), size)):
        mask = np.arange(len(group[-1])) < np.array([len(row) for row in group])[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(group)
        batches.append(dict(zip(INPUTS, (ids, mask.astype(np.int64), 0 * ids), strict=True)))
    return batches


def main(path: Path) -> None:
    """Write over the job, for each workload and peer, its least seconds and the setting that gave them."""
    job = json.loads(path.read_bytes())
    folder, clock = Path(job["folder"]), getattr(time, job["clock"])
    if not (folder / "int8.onnx").is_file():
        convert(job["backbone"], folder)
    trials: dict[str, dict[str, list[tuple[float, str]]]] = {name: {} for name in job["workloads"]}
    for peer, setting, run in runners(folder, job["threads"]):
        for name, rows in job["workloads"].items():
            for size in (8, 32) if np.mean([len(row) for row in rows]) < 100 else (1, 4):
                batches = sorted_batches(rows, size)
                run(batches[::-10])  # warms its buffers, the largest first
                start = clock()
                run(batches)
                trials[name].setdefault(peer, []).append((clock() - start, f"{setting}, batch {size}"))
    path.write_text(
        json.dumps({name: {peer: min(t) for peer, t in by.items()} for name, by in trials.items()})
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
