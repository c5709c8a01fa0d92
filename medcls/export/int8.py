"""The encoder's products in 8 bits. Each scale is fixed or belongs to one token, never to a batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from medcls.compute import Ops, paddle
from medcls.data import Document
from medcls.export.graph import Graph
from medcls.export.onnx_ops import OnnxOps
from medcls.models.prompt_network import PromptNetwork

ZERO = 128  # the uint8 level that stands for 0
GELU_ZERO, GELU_LEAST = 16, -0.17  # GELU is never below this, so few levels are spent under 0
SMOOTHING = 0.75  # how much of the channels' unevenness moves from the activations into the weights
HEADROOM = 1.1  # for texts whose activations exceed those of calibration


class Channels(NamedTuple):
    """What calibration saw enter a linear layer. Each is [width]."""

    low: np.ndarray
    high: np.ndarray
    total: np.ndarray
    tokens: int


class _Watching(Ops):
    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[str, Channels] = {}  # by the name of the layer's weight

    def linear(self, x: paddle.Tensor, *layers: paddle.nn.Linear) -> list[paddle.Tensor]:
        values, name = x.numpy(), layers[0].weight.name
        low, high, total, tokens = self.seen.get(name, (np.inf, -np.inf, 0, 0))
        low, high = np.minimum(low, values.min(0)), np.maximum(high, values.max(0))
        self.seen[name] = Channels(low, high, total + values.sum(0), tokens + len(values))
        return super().linear(x, *layers)


def calibrate(model: PromptNetwork, documents: Sequence[Document]) -> dict[str, Channels]:
    watching, usual = _Watching(), model.ops
    model.ops = watching
    try:
        model.scores(documents)
    finally:
        model.ops = usual
    return watching.seen


class Int8Ops(OnnxOps):
    def __init__(self, seen: dict[str, Channels], graph: Graph, width: int) -> None:
        super().__init__(graph, width)
        self.seen = seen

    def linear(self, x: str, *layers: paddle.nn.Linear) -> list[str]:
        """A few channels of BERT are far larger than the rest, and would take all 256 levels. So each is
        centred, and scaled as in SmoothQuant; the weights and the bias undo both."""
        node, seen = self.node, self.seen[layers[0].weight.name]
        weights = [layer.weight.numpy() for layer in layers]
        centre, reach = (seen.high + seen.low) / 2, (seen.high - seen.low) / 2 + 1e-5
        steps = reach**SMOOTHING / (np.abs(np.hstack(weights)).max(1) + 1e-5) ** (1 - SMOOTHING)
        steps *= HEADROOM * (reach / steps).max() / 127  # [width], the value of one level in each channel
        # QuantizeLinear takes a scale for each channel too, but is then hundreds of times slower.
        scaled = node("Mul", node("Sub", x, centre), 1 / steps)
        levels, outputs = node("QuantizeLinear", scaled, np.float32(1), np.uint8(ZERO)), []
        for layer, weight in zip(layers, weights, strict=True):
            rounded, scales = _round(weight * steps[:, None])
            effective = rounded * scales / steps[:, None]
            bias = layer.bias.numpy() + centre @ effective + _mean_error(seen, weight, effective)
            outputs.append(self._product(levels, ZERO, rounded, scales, bias))
        return outputs

    def feed_forward(self, x: str, up: paddle.nn.Linear, down: paddle.nn.Linear) -> str:
        """After GELU it is a few tokens that are far larger than the rest, so each has its own scale."""
        node, weight = self.node, down.weight.numpy()
        wide = node("Gelu", *self.linear(x, up))
        steps = node("Div", node("ReduceMax", wide, [1], keepdims=0), np.float32(255 - GELU_ZERO))
        steps = node("Max", steps, np.float32(-GELU_LEAST / GELU_ZERO))  # [tokens]
        zeros = node("Expand", np.uint8(GELU_ZERO), node("Shape", steps))
        rounded, scales = _round(weight)
        product = self._product(
            node("QuantizeLinear", wide, steps, zeros, axis=0), GELU_ZERO, rounded, scales
        )
        bias = down.bias.numpy() + _mean_error(self.seen[down.weight.name], weight, rounded * scales)
        return node("Add", node("Mul", product, node("Unsqueeze", steps, [1])), bias)

    def _product(
        self, levels: str, zero: int, weight: np.ndarray, scales: np.ndarray, *bias: np.ndarray
    ) -> str:
        one, zeros = np.float32(1), (np.uint8(zero), np.int8(0))
        return self.node("MatMulIntegerToFloat", levels, weight, one, scales, *zeros, *bias)


def _round(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight in int8, with a scale for each output."""
    scales = np.abs(weight).max(0) / 127 + np.float32(1e-20)
    return np.rint(weight / scales).astype(np.int8), scales


def _mean_error(seen: Channels, weight: np.ndarray, rounded: np.ndarray) -> np.ndarray:
    """What rounding the weights takes from each output on average; the bias gives it back."""
    return (seen.total / seen.tokens) @ (weight - rounded)
