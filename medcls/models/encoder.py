"""The one encoder forward pass. It runs over the parameters of `Encoder` or of a PaddleNLP model alike."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from medcls.compute import Dropout, Ops, paddle
from medcls.models.backbones import EncoderConfig
from medcls.models.weights import unfilled
from medcls.prompts.packing import Batch

nn = paddle.nn
Noise = np.random.Generator | None  # seeds the dropout masks; None switches dropout off


class Inputs(NamedTuple):
    """A `Batch` on the device."""

    tokens: paddle.Tensor
    positions: paddle.Tensor
    slots: paddle.Tensor
    rows: Any  # how the tokens divide into sequences
    slot_rows: Any  # how the slots do
    pairs: Any = None

    @classmethod
    def of(cls, batch: Batch, ops: Ops) -> "Inputs":
        tokens, positions, slots = map(paddle.to_tensor, (batch.tokens, batch.positions, batch.slots))
        pairs = None if batch.pairs is None else paddle.to_tensor(batch.pairs)
        return cls(tokens, positions, slots, ops.rows(batch.starts), ops.rows(batch.slot_starts), pairs)


class Encoder(paddle.nn.Layer):
    """The layers of PaddleNLP's BERT and ELECTRA, under their names, without its slow import."""

    def __init__(self, config: EncoderConfig, segment_types: int = 1) -> None:
        super().__init__()
        narrow, width = config.embedding_size, config.hidden_size
        self.embeddings = nn.LayerDict(
            {
                "word_embeddings": nn.Embedding(config.vocab_size, narrow, weight_attr=unfilled()),
                "position_embeddings": nn.Embedding(config.max_positions, narrow, weight_attr=unfilled()),
                "token_type_embeddings": nn.Embedding(segment_types, narrow),
                "layer_norm": nn.LayerNorm(narrow, config.layer_norm_eps),
                "dropout": nn.Dropout(config.dropout),
            }
        )
        if narrow != width:
            self.embeddings_project = nn.Linear(narrow, width)
        self.encoder = paddle.nn.Layer()
        self.encoder.layers = encoder_layers(config, config.layers)


def encoder_layers(config: EncoderConfig, count: int) -> paddle.nn.LayerList:
    return nn.LayerList(
        nn.TransformerEncoderLayer(
            config.hidden_size,
            config.heads,
            config.intermediate_size,
            config.dropout,
            "gelu",
            attn_dropout=config.attention_dropout,
            weight_attr=unfilled(),
            layer_norm_eps=config.layer_norm_eps,
        )
        for _ in range(count)
    )


def encode(model: paddle.nn.Layer, inputs: Inputs, ops: Ops, noise: Noise = None) -> paddle.Tensor:
    """[slots, hidden]; for pairs, whose texts the head compares, [tokens, hidden]."""
    hidden = embed(model, inputs, ops, noise)
    return transform(model.encoder.layers, hidden, inputs, ops, noise, to_slots=inputs.pairs is None)


def embed(model: paddle.nn.Layer, inputs: Inputs, ops: Ops, noise: Noise = None) -> paddle.Tensor:
    """[tokens, hidden]"""
    tables = model.embeddings
    words, places = ops.look_up(tables, inputs.tokens, inputs.positions)
    hidden = ops.add_norm(words, places, tables.layer_norm, Dropout())
    hidden = ops.dropout(hidden, _dropout(tables.dropout.p, noise))
    return ops.linear(hidden, model.embeddings_project)[0] if hasattr(model, "embeddings_project") else hidden


def transform(
    layers: Sequence[paddle.nn.Layer],
    hidden: paddle.Tensor,
    inputs: Inputs,
    ops: Ops,
    noise: Noise = None,
    *,
    to_slots: bool,
    recompute: bool = False,
) -> paddle.Tensor:
    """[tokens, hidden] through the layers; with `to_slots`, the last is computed at the slots alone."""
    for depth, layer in enumerate(layers, 1):
        rates = layer.self_attn.dropout, layer.dropout1.p, layer.dropout2.p
        dropouts = [_dropout(rate, noise) for rate in rates]
        step = partial(_layer, layer, inputs, ops, dropouts, to_slots and depth == len(layers))
        if recompute and not hidden.stop_gradient:
            hidden = paddle.distributed.fleet.utils.recompute(step, hidden, preserve_rng_state=ops.on_gpu)
        else:
            hidden = step(hidden)
    return hidden


def _layer(
    layer: paddle.nn.Layer,
    inputs: Inputs,
    ops: Ops,
    dropouts: list[Dropout],
    at_slots: bool,
    hidden: paddle.Tensor,
) -> paddle.Tensor:
    attention, query_rows = layer.self_attn, inputs.rows
    if at_slots:  # every token is still attended to, but only the slots ask
        key, value = ops.linear(hidden, attention.k_proj, attention.v_proj)
        hidden, query_rows = ops.take(hidden, inputs.slots), inputs.slot_rows
        (query,) = ops.linear(hidden, attention.q_proj)
    else:
        query, key, value = ops.linear(hidden, attention.q_proj, attention.k_proj, attention.v_proj)
    context = ops.attend(query, key, value, query_rows, inputs.rows, attention.num_heads, dropouts[0])
    hidden = ops.add_norm(ops.linear(context, attention.out_proj)[0], hidden, layer.norm1, dropouts[1])
    return ops.add_norm(
        ops.feed_forward(hidden, layer.linear1, layer.linear2), hidden, layer.norm2, dropouts[2]
    )


def _dropout(rate: float, noise: Noise) -> Dropout:
    return Dropout() if noise is None else Dropout(float(rate), int(noise.integers(2**31)))
