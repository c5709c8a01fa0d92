"""The models' few operations in ordinary Paddle: what exports trace, and the faster paths must equal."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

import numpy as np

from medcls.compute.adamw import AdamW, FlatAdamW, Named
from medcls.compute.framework import paddle, whole_machine
from medcls.errors import MedclsError
from medcls.prompts.packing import Grid

F = paddle.nn.functional
FORGET_BIAS = 1.0  # added to an LSTM's forget gate, so that a new network remembers
OUT_OF_MEMORY = (
    "Out of memory. In training, raise train.accumulate (the same batch in more, smaller passes) or set "
    "train.recompute=true; a lower max_length helps too."
)

_ONE_AT_A_TIME = threading.RLock()  # the device, the flags and the cores belong to the whole process


class Dropout(NamedTuple):
    """A rate with the seed of its mask, so that a recomputed layer draws the same mask."""

    rate: float = 0.0
    seed: int = 0


class PlainOps:
    """Tokens lie flat, [tokens, width], everywhere but inside `attend`."""

    def __init__(self, device: str = "cpu", precision: str = "fp32") -> None:
        self.device, self.precision = device, precision
        self._in_session = False

    @contextmanager
    def session(self) -> Iterator[None]:
        """Wraps all work on this device, and puts the host program's settings back afterwards."""
        with _ONE_AT_A_TIME:
            if self._in_session:
                yield
                return
            previous = paddle.get_device()
            paddle.set_device(self.device)
            self._in_session = True
            try:
                with self._resources():
                    yield
            except MemoryError as error:  # Paddle raises it for the card's memory too
                raise MedclsError(OUT_OF_MEMORY) from error
            finally:
                self._in_session = False
                paddle.set_device(previous)

    def _resources(self) -> AbstractContextManager[None]:
        return whole_machine(self.on_gpu)

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    def autocast(self) -> AbstractContextManager[None]:
        dtype = "bfloat16" if self.precision == "bf16" else "float16"
        return paddle.amp.auto_cast(enable=self.on_gpu and self.precision != "fp32", level="O1", dtype=dtype)

    def weights_changed(self) -> None:
        """Call after setting parameters by any means but `adamw`."""

    def set_for_inference(self, weight: paddle.Tensor, value: np.ndarray) -> None:
        """Set a weight that only `linear` and `feed_forward` will use, and nothing will read back."""
        weight.set_value(value)

    def rows(self, starts: np.ndarray) -> Any:
        """What `attend` needs to know about sequences that begin at the flat offsets `starts`."""
        return Grid(*map(paddle.to_tensor, Grid.of(starts)))

    def look_up(
        self, tables: paddle.nn.Layer, tokens: paddle.Tensor, positions: paddle.Tensor
    ) -> tuple[paddle.Tensor, paddle.Tensor]:
        """The vector of each token, and that of its place and segment type.

        Position p stands for the place `p % len(places)` in a segment of type `p // len(places)`, so a
        second text column needs no new input in any engine.
        """
        words = tables.word_embeddings(tokens)
        places, types = tables.position_embeddings.weight, tables.token_type_embeddings.weight
        count, width = places.shape
        # A broadcast add is slow on a CPU, so it takes whichever is shorter: the batch or the table.
        short = paddle.in_dynamic_mode() and not paddle.is_grad_enabled() and len(positions) < count
        if types.shape[0] == 1:
            segment = types[:1]
            if short:
                return words, F.embedding(positions, places) + segment
            return words, F.embedding(positions, places + segment)
        if short:
            return words, F.embedding(positions % count, places) + F.embedding(positions // count, types)
        return words, F.embedding(positions, (types.unsqueeze(1) + places).reshape([-1, width]))

    def take(self, x: paddle.Tensor, rows: paddle.Tensor) -> paddle.Tensor:
        return paddle.gather(x, rows)

    def linear(self, x: paddle.Tensor, *layers: paddle.nn.Linear) -> list[paddle.Tensor]:
        """Each layer applied to x."""
        if self.on_gpu or not paddle.is_grad_enabled() or not paddle.in_dynamic_mode():
            return [layer(x) for layer in layers]
        # On a CPU the gradient of a broadcast add costs more than the product; that of this product is free.
        ones = paddle.ones([x.shape[0], 1])
        return [x @ layer.weight + ones @ layer.bias.unsqueeze(0) for layer in layers]

    def feed_forward(self, x: paddle.Tensor, up: paddle.nn.Linear, down: paddle.nn.Linear) -> paddle.Tensor:
        return self.linear(F.gelu(self.linear(x, up)[0]), down)[0]

    def add_norm(
        self, x: paddle.Tensor, residual: paddle.Tensor, norm: paddle.nn.LayerNorm, dropout: Dropout
    ) -> paddle.Tensor:
        return norm(residual + self.dropout(x, dropout))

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
        """Each query attends to the keys of its own sequence."""
        width = query.shape[1]

        def pad(x: paddle.Tensor, rows: Grid) -> paddle.Tensor:  # → [batch, heads, length, head width]
            padded = paddle.gather_nd(x, rows.tokens.unsqueeze(-1))
            return padded.reshape([0, 0, heads, width // heads]).transpose([0, 2, 1, 3])

        query = query * (width // heads) ** -0.5  # before the product, which could overflow fp16
        scores = paddle.matmul(pad(query, query_rows), pad(key, key_rows), transpose_y=True)
        weights = F.softmax(scores + key_rows.mask.astype(scores.dtype))
        context = self.dropout(weights, dropout) @ pad(value, key_rows)
        return paddle.gather(context.transpose([0, 2, 1, 3]).reshape([-1, width]), query_rows.cells)

    def lstm(
        self, rows: np.ndarray, starts: np.ndarray, entering: paddle.Tensor, loop: paddle.Tensor
    ) -> paddle.Tensor:
        """One direction of an LSTM, whose step t visits `rows[starts[t] : starts[t + 1]]`.

        `entering` [tokens, 4 × width] is the inputs' share of the gates: input, forget, candidate, output.
        """
        sizes = np.diff(starts).tolist()
        hidden = cell = paddle.zeros([sizes[0], loop.shape[0]])
        outputs = []
        for gates in paddle.gather(entering, paddle.to_tensor(rows)).split(sizes):
            if (size := gates.shape[0]) < hidden.shape[0]:
                hidden, cell = hidden[:size], cell[:size]
            gates = gates.astype("float32") + (hidden @ loop).astype("float32")
            admit, forget, candidate, emit = gates.chunk(4, axis=1)
            cell = (forget + FORGET_BIAS).sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            outputs.append(hidden := emit.sigmoid() * cell.tanh())
        return paddle.gather(paddle.concat(outputs), paddle.to_tensor(np.argsort(rows)))

    def dropout(self, x: paddle.Tensor, dropout: Dropout) -> paddle.Tensor:
        if not dropout.rate:
            return x
        if self.on_gpu:
            return F.dropout(x, dropout.rate)
        # NumPy draws a mask many times faster than Paddle's CPU kernel.
        kept = np.random.default_rng(dropout.seed).random(x.shape, np.float32) >= dropout.rate
        return x * paddle.to_tensor(kept * np.float32(1 / (1 - dropout.rate)))

    def norm(self, gradients: list[paddle.Tensor]) -> paddle.Tensor:
        """The length of all the gradients as one vector. On a CPU, `vector_norm` is far off for long ones."""
        return paddle.add_n([gradient.square().sum() for gradient in gradients]).sqrt()

    def adamw(self, weights: Named, decay: float) -> AdamW:
        return FlatAdamW(weights, decay, may_overflow=self.precision == "fp16")

    def weights_updated(self) -> None:
        """Call after a step of `adamw`."""
        self.weights_changed()
