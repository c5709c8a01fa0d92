"""An `Ops` that writes down each operation as ONNX nodes, so that the one forward pass yields the graph.

The graph takes the flat arrays of `onnx_backend.graph_inputs`. It gives a row of scores for each slot, before
windows are pooled, the chain and the calibration; with a probe, also the tokens' states at two depths.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from medcls.compute import Dropout, Ops, paddle
from medcls.export.graph import Graph
from medcls.inference.onnx_backend import GRAPH_FILE, PAIRS, WEIGHTS_FILE
from medcls.models.encoder import Inputs
from medcls.models.heads import Head
from medcls.models.prompt_network import PromptNetwork

INPUTS = ("tokens", "positions", "slots", "block_starts", "block_slot_starts", "block_sizes")


class OnnxOps(Ops):
    def __init__(self, graph: Graph, width: int) -> None:
        super().__init__()
        self.node, self.width = graph, width

    def look_up(self, tables: paddle.nn.Layer, tokens: str, positions: str) -> tuple[str, str]:
        types = tables.token_type_embeddings.weight.numpy()[:, None]
        places = np.concatenate(types + tables.position_embeddings.weight.numpy())  # [types × places, width]
        return self.take(tables.word_embeddings.weight.numpy(), tokens), self.take(places, positions)

    def take(self, x: Any, rows: Any) -> str:
        return self.node("Gather", x, rows)

    def linear(self, x: str, *layers: paddle.nn.Linear) -> list[str]:
        return [self._affine(x, layer.weight.numpy(), layer.bias.numpy()) for layer in layers]

    def feed_forward(self, x: str, up: paddle.nn.Linear, down: paddle.nn.Linear) -> str:
        return self.linear(self.node("Gelu", *self.linear(x, up)), down)[0]

    def add_norm(self, x: str, residual: str, norm: paddle.nn.LayerNorm, dropout: Dropout) -> str:
        return self._normalise(self.node("Add", x, residual), norm)

    def attend(
        self, query: str, key: str, value: str, query_rows: str, key_rows: str, heads: int, dropout: Dropout
    ) -> str:
        """A loop over blocks of equally long sequences. With no padding there is no mask, so the runtime
        uses its flash kernel, and a text is computed to the same bits whatever shares its batch."""
        node = self.node
        block, going, done = node.name("block"), node.name("going"), node.name("done")
        with node.apart() as steps:
            this = node("Unsqueeze", block, [0])
            following = node("Add", this, [1])
            shape = node("Concat", self.take("block_sizes", this), [-1, self.width], axis=0)
            bounds = {
                rows: (self.take(rows, this), self.take(rows, following))
                for rows in dict.fromkeys((query_rows, key_rows))
            }
            parts = [
                node("Reshape", node("Slice", x, *bounds[rows]), shape)
                for x, rows in ((query, query_rows), (key, key_rows), (value, key_rows))
            ]
            context = node("Flatten", node("MultiHeadAttention", *parts, num_heads=heads), axis=2)
            still_going, more_done = node("Identity", going), node("SequenceInsert", done, context)
        single, several = helper.make_tensor_value_info, helper.make_tensor_sequence_value_info
        flag, contexts = (TensorProto.BOOL, ()), (TensorProto.FLOAT, [None, self.width])
        body = helper.make_graph(
            steps,
            node.name("attention"),
            [single(block, TensorProto.INT64, ()), single(going, *flag), several(done, *contexts)],
            [single(still_going, *flag), several(more_done, *contexts)],
        )
        blocks = node("Loop", node("Size", "block_sizes"), "", node("SequenceEmpty"), body=body)
        return node("ConcatFromSequence", blocks, axis=0)

    def classify(self, hidden: str, head: Head) -> str:
        """Never in int8: the head is small, and its differences decide the label."""
        node, cosine = self.node, None
        if head.likeness is not None:  # as in `read_out`
            first, second = (node("MatMul", self.take(PAIRS, np.int64(side)), hidden) for side in (0, 1))
            units = (node("LpNormalization", text, axis=1) for text in (first, second))
            hidden, cosine = self.take(hidden, "slots"), node("ReduceSum", node("Mul", *units), [1])
        if head.dense is not None:
            hidden = self.node("Gelu", *OnnxOps.linear(self, hidden, head.dense))
        if head.norm is not None:
            hidden = self._normalise(hidden, head.norm)
        scores = self._affine(hidden, head.vectors.numpy().T, head.bias.numpy())
        return scores if head.likeness is None else node("Gemm", cosine, head.likeness.numpy(), scores)

    def _affine(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self.node("Gemm", x, weight, bias)

    def _normalise(self, x: str, norm: paddle.nn.LayerNorm) -> str:
        return self.node(
            "LayerNormalization", x, norm.weight.numpy(), norm.bias.numpy(), epsilon=norm._epsilon
        )


def write_onnx(
    model: PromptNetwork, folder: Path, make_ops: Callable[[Graph, int], OnnxOps] = OnnxOps
) -> None:
    pairs = PAIRS if model.prompter.compares else None
    with (folder / WEIGHTS_FILE).open("wb") as weights:
        ops = make_ops(graph := Graph(weights), model.config.hidden_size)
        values = model.outputs(
            Inputs(*INPUTS[:5], pairs), ops, lambda hidden, _: ops.classify(hidden, model.head)
        )
    widths = {"scores": model.label_count} if model.label_count else {}
    widths |= dict.fromkeys(("frozen_states", "last_states") if model.probe else (), model.config.hidden_size)
    outputs = {name: (value, widths[name]) for name, value in zip(widths, values, strict=True)}
    (folder / GRAPH_FILE).write_bytes(graph.model(INPUTS, pairs, outputs).SerializeToString())
