"""What a training step asks of the host, which bounds a card on short texts. No card is needed.

Twelve layers of width 8 run on the CPU, so nearly all the time is spent starting operations.
`python -m tools.benchmark.host TOOL` prints one row; Transformers runs under its own Python.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable
from statistics import median
from typing import Any

LAYERS, WIDTH, TEXTS, LENGTH, LABELS, STEPS = 12, 8, 2, 8, 4, 50
Step = Callable[[], None]
Contestant = tuple[Step, Callable[[Step], int]]  # a step, and a way to count its operations other than views


def medcls(precision: str) -> Contestant:
    import numpy as np

    from medcls.compute import paddle
    from medcls.compute.gpu import GpuOps
    from medcls.models.backbones import EncoderConfig
    from medcls.models.encoder import Encoder, Inputs, encode
    from medcls.prompts.packing import Prompt, pack
    from medcls.recipe import TrainSettings
    from medcls.training.optimizer import Optimizer

    ops, draw = GpuOps("cpu", precision), np.random.default_rng(0)
    ops.dtype = paddle.float64  # a CPU has no half-precision products; this takes the same casts
    config = EncoderConfig(LENGTH, WIDTH, WIDTH, LAYERS, 1, WIDTH, LENGTH, 1e-12, 0.1, 0.1)
    network = paddle.nn.LayerDict({"body": Encoder(config), "head": paddle.nn.Linear(WIDTH, LABELS)})
    for weight in network.parameters():
        weight.set_value(draw.standard_normal(weight.shape, np.float32))
    optimizer, first = Optimizer(network, TrainSettings(), ops), np.zeros(1, np.int64)
    batch = pack([Prompt(np.arange(LENGTH), first, first)] * TEXTS)

    def step() -> None:
        scores = network.head(encode(network.body, Inputs.of(batch, ops), ops, draw))
        loss = paddle.nn.functional.cross_entropy(scores, paddle.arange(TEXTS))
        (loss * optimizer.loss_scale).backward()
        optimizer.step(1, 1e-5)

    def count(step: Step) -> int:
        with paddle.profiler.Profiler(on_trace_ready=lambda _: None) as profiler:
            step()
        events = list(profiler.profiler_result.get_data().values())
        for event in events:
            events += event.children_node
        kernels = [event.name.split()[0] for event in events if event.name.endswith("kernel launch")]
        views = "reshape", "flatten", "unsqueeze"
        # A product's gradient is two products, and PyTorch counts it so.
        return sum(not name.startswith(views) for name in kernels) + kernels.count("matmul_grad")

    return step, count


def transformers() -> Contestant:
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from transformers import BertConfig, BertForSequenceClassification

    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 1}
    config = BertConfig(vocab_size=LENGTH, num_hidden_layers=LAYERS, num_labels=LABELS, **sizes)
    model = BertForSequenceClassification(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5, fused=True)
    tokens = torch.arange(LENGTH).repeat(TEXTS, 1)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(tokens, attention_mask=tokens > 0, labels=torch.arange(TEXTS)).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
        optimizer.zero_grad()

    def count(step: Step) -> int:
        calls: Counter[Any] = Counter()

        class Counting(TorchDispatchMode):
            def __torch_dispatch__(
                self, op: Any, types: Any, arguments: Any = (), options: Any = None
            ) -> Any:
                calls[op] += 1
                return op(*arguments, **options or {})

        with Counting():
            step()
        # A card draws a dropout mask in the operation that applies it; a CPU takes these three more.
        free = "_unsafe_view", "profiler", "empty_like", "bernoulli_", "div_"
        return sum(calls[op] for op in calls if not op.is_view and not any(name in str(op) for name in free))

    return step, count


TOOLS: dict[str, Callable[[], Contestant]] = {
    "medcls-bf16": lambda: medcls("bf16"),
    "medcls-fp16": lambda: medcls("fp16"),
    "transformers": transformers,
}

if __name__ == "__main__":
    step, count = TOOLS[sys.argv[1]]()
    seconds = []
    for _ in range(STEPS):
        start = time.thread_time()
        step()
        seconds.append(time.thread_time() - start)
    print(f"| {sys.argv[1]} | {count(step):,} | {1000 * median(seconds):.1f} |")
