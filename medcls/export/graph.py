"""Builds an ONNX graph node by node. A value is its name; arrays become constants."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper

from medcls.inference.onnx_backend import IR_VERSION, OPSET, WEIGHTS_FILE

RUNTIME_DOMAIN = "com.microsoft"
RUNTIME_OPERATORS = ("MatMulIntegerToFloat", "MultiHeadAttention")
INLINE_BYTES = 256  # shapes and indices must be in the graph itself for shape inference
ALIGNMENT = 64


class Graph:
    def __init__(self, weights: BinaryIO) -> None:
        """Large constants go straight to the file `weights`, which the runtime maps instead of parsing."""
        self.weights, self.numbers = weights, count()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and give its output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        domain, output = RUNTIME_DOMAIN if operator in RUNTIME_OPERATORS else None, self.name(operator)
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def name(self, kind: str) -> str:
        return f"{kind}_{next(self.numbers)}"

    def constant(self, value: Any) -> str:
        tensor = onnx.numpy_helper.from_array(np.asarray(value), self.name("constant"))
        if len(content := tensor.raw_data) > INLINE_BYTES:
            self.weights.write(bytes(-self.weights.tell() % ALIGNMENT))
            onnx.external_data_helper.set_external_data(
                tensor, WEIGHTS_FILE, self.weights.tell(), len(content)
            )
            self.weights.write(content)
            tensor.ClearField("raw_data")
        self.constants.append(tensor)
        return tensor.name

    @contextmanager
    def apart(self) -> Iterator[list[onnx.NodeProto]]:
        """Collect the nodes added meanwhile, for the body of a loop."""
        outer, self.nodes = self.nodes, []
        yield self.nodes
        self.nodes = outer

    def model(
        self, inputs: Sequence[str], pairs: str | None, outputs: Mapping[str, tuple[str, int]]
    ) -> onnx.ModelProto:
        """`outputs` has each one's value and width under its name."""
        declare, kinds = helper.make_tensor_value_info, onnx.TensorProto
        taken = [declare(name, kinds.INT64, [None]) for name in inputs]
        taken += [declare(pairs, kinds.FLOAT, [2, None, None])] if pairs else []
        given = [declare(name, kinds.FLOAT, [None, width]) for name, (_, width) in outputs.items()]
        naming = [helper.make_node("Identity", [value], [name]) for name, (value, _) in outputs.items()]
        graph = helper.make_graph([*self.nodes, *naming], "medcls", taken, given, self.constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets, producer_name="medcls")
