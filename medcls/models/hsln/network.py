"""Words → sentence vectors → sentences in context → label scores. Tokens and sentences lie flat."""

from typing import NamedTuple

import numpy as np

from medcls.compute import Dropout, Ops, paddle
from medcls.models.hsln.crf import Crf
from medcls.models.hsln.lstm import BiLstm
from medcls.models.hsln.vocabulary import Sentences
from medcls.models.weights import unfilled
from medcls.prompts.packing import offsets

F = paddle.nn.functional
CONTEXT_VECTORS = 15
FILTER_WIDTHS = (2, 3, 4, 5)
POOLING_STEP = 8  # sentences are pooled in groups, padded to a multiple of this


class Abstracts(NamedTuple):
    """A batch."""

    tokens: paddle.Tensor
    sentence_lengths: np.ndarray  # in tokens
    lengths: np.ndarray  # in sentences

    @classmethod
    def of(cls, sentences: Sentences, members: list[np.ndarray]) -> "Abstracts":
        """`members` holds the numbers of each abstract's sentences."""
        tokens, sentence_lengths = sentences.take(np.concatenate(members))
        return cls(paddle.to_tensor(tokens), sentence_lengths, np.array([len(part) for part in members]))


class Convolutions(paddle.nn.Layer):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.filters = paddle.nn.LayerList(
            paddle.nn.Linear(size * inputs, width, unfilled()) for size in FILTER_WIDTHS
        )

    def forward(self, x: paddle.Tensor, lengths: np.ndarray, ops: Ops) -> paddle.Tensor:
        """[tokens, inputs] → [tokens, 4 × width]; a window sees zeros beyond its sentence."""
        count, owners = x.shape[0], np.repeat(np.arange(len(lengths)), lengths)[:, None]
        padded, edges, outputs = paddle.concat([x, paddle.zeros_like(x[:1])]), offsets(lengths), []
        for size, layer in zip(FILTER_WIDTHS, self.filters, strict=True):
            rows = np.arange(count)[:, None] + np.arange(size) - (size - 1) // 2
            rows = np.where((edges[owners] <= rows) & (rows < edges[owners + 1]), rows, count)
            outputs += ops.linear(F.embedding(paddle.to_tensor(rows), padded).flatten(1), layer)
        return F.relu(paddle.concat(outputs, axis=1))


class AttentionPooling(paddle.nn.Layer):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = paddle.nn.Linear(inputs, width, unfilled())
        self.contexts = self.create_parameter([width, CONTEXT_VECTORS], unfilled())

    def forward(self, x: paddle.Tensor, lengths: np.ndarray, ops: Ops) -> paddle.Tensor:
        """[tokens, inputs] → [sentences, 15 × inputs]: one weighted mean a context vector."""
        scores = (ops.linear(x, self.project)[0].tanh() @ self.contexts).astype("float32")
        padded, starts = -(-lengths // POOLING_STEP) * POOLING_STEP, offsets(lengths)[:-1]
        filled = [np.arange(size) < lengths[padded == size, None] for size in np.unique(padded)]
        rows = [(starts[padded == m.shape[1], None] + np.arange(m.shape[1])) * m for m in filled]
        # One look-up for all the groups, since each look-up's gradient is as large as x.
        index, sizes = paddle.to_tensor(np.concatenate(rows, axis=None)), [mask.size for mask in filled]
        groups = zip(filled, *(F.embedding(index, part).split(sizes) for part in (scores, x)), strict=True)
        pooled = []
        for mask, group_scores, values in groups:
            barrier = paddle.to_tensor(np.where(mask, 0, -1e4).astype(np.float32)[:, None])
            weights = F.softmax(group_scores.reshape([*mask.shape, -1]).transpose([0, 2, 1]) + barrier)
            pooled.append(paddle.bmm(weights, values.reshape([*mask.shape, -1])).flatten(1))
        places = np.argsort(np.argsort(padded, kind="stable"))
        return F.embedding(paddle.to_tensor(places), paddle.concat(pooled))


class Network(paddle.nn.Layer):
    def __init__(self, words: int, dimensions: int, labels: int, encoder: str, width: int) -> None:
        super().__init__()
        self.vectors = self.create_parameter([words, dimensions], unfilled())
        self.vectors.stop_gradient = True
        self.encoder = (BiLstm if encoder == "lstm" else Convolutions)(dimensions, width)
        features = width * (2 if encoder == "lstm" else len(FILTER_WIDTHS))
        self.pooling = AttentionPooling(features, width)
        self.context = BiLstm(CONTEXT_VECTORS * features, width)
        self.output = paddle.nn.Linear(2 * width, labels, unfilled())
        self.crf = Crf(labels)

    def initialize(self, vectors: np.ndarray, seed: int) -> None:
        """Glorot's uniform matrices; biases and the CRF start at zero."""
        noise = np.random.default_rng(seed)
        for name, weight in self.named_parameters():
            if name == "vectors":
                weight.set_value(vectors)
            elif name.startswith("crf.") or name.endswith(".bias"):
                weight.set_value(np.zeros(weight.shape, np.float32))
            else:
                limit = (6 / sum(weight.shape)) ** 0.5
                weight.set_value(noise.uniform(-limit, limit, weight.shape).astype(np.float32))

    def forward(
        self, batch: Abstracts, ops: Ops, rate: float = 0.0, noise: np.random.Generator | None = None
    ) -> paddle.Tensor:
        """[sentences, labels], before the CRF; with dropout at `rate` if there is `noise`."""

        def drop(x: paddle.Tensor) -> paddle.Tensor:
            return ops.dropout(x, Dropout(rate, int(noise.integers(2**32)))) if noise else x

        words = self.encoder(drop(F.embedding(batch.tokens, self.vectors)), batch.sentence_lengths, ops)
        sentences = drop(self.pooling(words, batch.sentence_lengths, ops))
        in_context = drop(self.context(sentences, batch.lengths, ops))
        with paddle.amp.auto_cast(enable=False):  # small, and its differences decide the label
            return self.output(in_context)
