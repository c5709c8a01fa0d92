"""`PlainOps` in fewer, larger operations, since a card finishes each sooner than Python starts the next.

Every one of them runs on a CPU too, which is how they are tested. On a card, `pytest -m gpu` tests them.
"""

from typing import Any

import numpy as np

from medcls.compute.framework import paddle
from medcls.compute.plain import Dropout, PlainOps
from medcls.prompts.packing import Grid

F = paddle.nn.functional
DTYPES = {"fp32": paddle.float32, "fp16": paddle.float16, "bf16": paddle.bfloat16}
MULTIPLE = 8  # of padded lengths; the fused attention of cards before Ampere takes no others


def _cast(x: paddle.Tensor, dtype: paddle.dtype) -> paddle.Tensor:
    """`astype`, in less of the host's time."""
    return x if x.dtype == dtype else paddle.cast(x, dtype)


class _Rows:
    """A `Grid` on the device, widened to a multiple."""

    def __init__(self, starts: np.ndarray) -> None:
        tokens, mask, cells = Grid.of(starts)
        longest = tokens.shape[1]
        extra = -longest % MULTIPLE
        self.length = longest + extra
        self.tokens = paddle.to_tensor(np.pad(tokens, [(0, 0), (0, extra)])[..., None])
        self.cells = paddle.to_tensor(cells + cells // longest * extra)
        self._mask = paddle.to_tensor(np.pad(mask, [(0, 0)] * 3 + [(0, extra)], constant_values=-1e4))
        self._masks: dict[int, paddle.Tensor] = {}

    def mask(self, queries: int, dtype: paddle.dtype) -> paddle.Tensor:
        """[sequences, 1, queries, length], made once for all the layers."""
        if queries not in self._masks:
            self._masks[queries] = self._mask.astype(dtype).tile([1, 1, queries, 1])
        return self._masks[queries]


class GpuOps(PlainOps):
    def __init__(self, device: str, precision: str) -> None:
        super().__init__(device, precision)
        self.dtype = DTYPES[precision]  # of the products and attention; the residual stream stays in fp32
        self._ready: dict[tuple[str, ...], list[paddle.Tensor]] = {}  # for prediction, by the weights' names

    def weights_changed(self) -> None:
        self._ready.clear()

    def rows(self, starts: np.ndarray) -> Any:
        return _Rows(starts)

    def _as_one(self, layers: tuple[paddle.nn.Linear, ...]) -> list[paddle.Tensor]:
        """The weight and the bias of the layers side by side, in the products' precision."""
        groups = [layer.weight for layer in layers], [layer.bias for layer in layers]
        return [_cast(paddle.concat(x, -1) if len(x) > 1 else x[0], self.dtype) for x in groups]

    def linear(self, x: paddle.Tensor, *layers: paddle.nn.Linear) -> list[paddle.Tensor]:
        if paddle.is_grad_enabled():
            parameters = self._as_one(layers)
        elif not (parameters := self._ready.get(key := tuple(layer.weight.name for layer in layers), [])):
            parameters = self._ready[key] = self._as_one(layers)
        out = F.linear(_cast(x, self.dtype), *parameters)
        return out.split([layer.weight.shape[1] for layer in layers], -1) if len(layers) > 1 else [out]

    def add_norm(
        self, x: paddle.Tensor, residual: paddle.Tensor, norm: paddle.nn.LayerNorm, dropout: Dropout
    ) -> paddle.Tensor:
        return norm(_cast(residual, paddle.float32) + _cast(self.dropout(x, dropout), paddle.float32))

    def attend(
        self,
        query: paddle.Tensor,
        key: paddle.Tensor,
        value: paddle.Tensor,
        query_rows: Any,
        key_rows: Any,
        heads: int,
        dropout: Dropout,
    ) -> paddle.Tensor:
        """Paddle takes flash attention from Ampere on, its memory-efficient kernel before, or plain maths."""
        width = query.shape[1]
        padded = [  # each [sequences, length, heads, head width]
            paddle.gather_nd(_cast(x, self.dtype), rows.tokens).reshape([0, 0, heads, width // heads])
            for x, rows in ((query, query_rows), (key, key_rows), (value, key_rows))
        ]
        mask = key_rows.mask(query_rows.length, self.dtype)
        context = F.scaled_dot_product_attention(*padded, mask, dropout.rate)
        return paddle.gather(context.reshape([-1, width]), query_rows.cells)

    def dropout(self, x: paddle.Tensor, dropout: Dropout) -> paddle.Tensor:
        return F.dropout(x, dropout.rate)
