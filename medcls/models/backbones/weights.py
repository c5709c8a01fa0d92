"""A checkpoint's tensors under the names, and in the layout, of PaddleNLP's `ElectraModel`.

Pretrained heads appear as `mlm.*`, `mts.*` and `rtd.*` when the checkpoint holds them whole, and
`mlm.decoder` only when it differs from the word embeddings.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from medcls.errors import MedclsError
from medcls.models.backbones.config import FAMILY_NAMES, Architecture, EncoderConfig
from medcls.models.backbones.stored import Stored

WORDS = "embeddings.word_embeddings.weight"
POSITIONS = "embeddings.position_embeddings.weight"
TOKEN_TYPES = "embeddings.token_type_embeddings.weight"
TASK_TYPES = "embeddings.task_type_embeddings.weight"
DECODER = "mlm.decoder"

# Applied in order, to a name without its prefix.
RENAMES = {
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"\.LayerNorm\.": ".layer_norm.",
    r"^(encoder|transformer)\.layer\.": "encoder.layers.",
    r"attention\.self\.(q|k|v)(uery|ey|alue)": r"self_attn.\1_proj",
    r"attention\.output\.dense": "self_attn.out_proj",
    r"attention\.output\.layer_norm": "norm1",
    r"intermediate\.dense": "linear1",
    r"output\.dense": "linear2",
    r"output\.layer_norm": "norm2",
    # DistilBERT
    r"attention\.(q|k|v|out)_lin": r"self_attn.\1_proj",
    r"sa_layer_norm": "norm1",
    r"ffn\.lin": "linear",
    r"output_layer_norm": "norm2",
    r"^vocab_projector\.": "mlm.decoder.",
    r"^vocab_(?=transform|layer_norm)": "mlm.",
    # Heads
    r"^(cls\.predictions|lm_head|generator_predictions)\.": "mlm.",
    r"^generator_lm_head[._]": "mlm.decoder.",
    r"^mlm\.transform\.(?=weight|bias)": "mlm.dense.",
    r"^mlm\.transform\.": "mlm.",
    r"^mlm\.layer_norm": "mlm.norm",
    r"^mlm\.decoder[._]bias": "mlm.bias",
    r"^mlm\.decoder[._]weight": DECODER,
    r"^discriminator_(rtd|predictions)\.": "rtd.",
    r"^discriminator_mts\.": "mts.dense.",
    r"^bias_mts\.weight": "mts.bias",
}

Shapes = dict[str, tuple[int, ...]]


class Weights(Mapping[str, np.ndarray]):
    """Checked on creation, then read one tensor at a time; each look-up gives an array of its own."""

    def __init__(self, path: Path, tensors: Mapping[str, Stored], settings: Architecture) -> None:
        found, config, first_position = _renamed(path, tensors), settings.encoder(), settings.first_position
        if settings.type_vocab_size == 0:
            row = (1, config.embedding_size)
            found.setdefault(TOKEN_TYPES, Stored(row, lambda: np.zeros(row, np.float32)))
        tasks = found.pop(TASK_TYPES, None)
        if settings.use_task_id and TOKEN_TYPES in found:
            # Every token has the same task, so its row can be added to the token types once and for all.
            types, task = found[TOKEN_TYPES], settings.task_id
            if tasks is None or tasks.shape[1:] != types.shape[1:] or tasks.shape[0] <= task:
                raise _mismatch(path, f"lacks row {task} of {TASK_TYPES}")
            found[TOKEN_TYPES] = Stored(types.shape, lambda: types.read() + tasks.read()[task])
        if POSITIONS in found:
            table = found[POSITIONS]
            shape = (table.shape[0] - first_position, *table.shape[1:])
            found[POSITIONS] = Stored(shape, lambda: table.read()[first_position:])
        if "mts.bias" in found:  # PaddleNLP keeps it as an embedding of width 1
            column = found["mts.bias"]
            found["mts.bias"] = Stored(column.shape[:1], lambda: column.read()[:, 0])
        if config.embedding_size == config.hidden_size:
            # Google's ELECTRA base and large carry a projection that no implementation applies.
            found.pop("embeddings_project.weight", None)

        token_types = found[TOKEN_TYPES].shape[0] if TOKEN_TYPES in found else 1
        shapes = _encoder_shapes(config, token_types)
        for name in found:
            if (
                name.startswith(("embeddings", "encoder."))
                and name.endswith(".weight")
                and name not in shapes
            ):
                raise _mismatch(path, f"holds {name}, which its configuration has no place for")
        for head in _head_shapes(config):
            if head.keys() <= found.keys():
                shapes |= head
        if "mlm.bias" in shapes and DECODER in found and not _equal(found[DECODER], found[WORDS]):
            shapes[DECODER] = shapes[WORDS]
        for name, shape in shapes.items():
            if name not in found:
                raise _mismatch(path, f"lacks {name}")
            if found[name].shape != shape:
                raise _mismatch(path, f"holds {name} with shape {found[name].shape} instead of {shape}")
        self._tensors = {name: found[name] for name in shapes}

    def __getitem__(self, name: str) -> np.ndarray:
        return np.require(self._tensors[name].read(), requirements=["C_CONTIGUOUS", "WRITEABLE"])

    def __contains__(self, name: object) -> bool:
        return name in self._tensors  # the inherited test would read the tensor

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)


def in_paddle_layout(names: Iterable[str]) -> bool:
    """The names tell the layout; the file format does not, as both libraries write safetensors."""
    return any("encoder.layers." in name for name in names)


def _renamed(path: Path, tensors: Mapping[str, Stored]) -> dict[str, Stored]:
    prefixes = [name.removesuffix(WORDS) for name in tensors if name.endswith(WORDS)]
    # ELECTRA's pre-training saves two models, and the discriminator is the one meant for further use.
    prefixes = [prefix for prefix in prefixes if prefix.startswith("discriminator.")] or prefixes
    if len(prefixes) != 1:
        raise _mismatch(path, f"holds {len(prefixes)} tensors named {WORDS} instead of one")
    encoder_prefix = prefixes[0]
    head_prefix = re.sub(r"[^.]+\.$", "", encoder_prefix)
    paddle = in_paddle_layout(tensors)

    found = {}
    for original, stored in tensors.items():
        name = original.removeprefix(encoder_prefix if original.startswith(encoder_prefix) else head_prefix)
        for pattern, replacement in RENAMES.items():
            name = re.sub(pattern, replacement, name)
        if paddle:  # the only tables that PaddleNLP saves with the vocabulary along their columns
            transpose = original.endswith(("generator_lm_head.weight", "vocab_projector.weight"))
        else:  # PyTorch saves linear layers as [out, in]
            transpose = name.endswith(".weight") and not name.startswith("embeddings.")
        found[name] = _transposed(stored) if transpose else stored
    return found


def _transposed(stored: Stored) -> Stored:
    return Stored(stored.shape[::-1], lambda: stored.read().T)


def _equal(one: Stored, other: Stored) -> bool:
    return np.array_equal(one.read(), other.read())


def _mismatch(path: Path, problem: str) -> MedclsError:
    return MedclsError(f"{path} {problem}. Use the weights and configuration of one {FAMILY_NAMES} model.")


def _layer(name: str, *shape: int) -> Shapes:
    """A linear layer, given two sizes, or a layer norm, given one."""
    return {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}


def _encoder_shapes(config: EncoderConfig, token_types: int) -> Shapes:
    embedding, hidden = config.embedding_size, config.hidden_size
    shapes: Shapes = {
        WORDS: (config.vocab_size, embedding),
        POSITIONS: (config.max_positions, embedding),
        TOKEN_TYPES: (token_types, embedding),
        **_layer("embeddings.layer_norm", embedding),
    }
    if embedding != hidden:
        shapes |= _layer("embeddings_project", embedding, hidden)
    for index in range(config.layers):
        layer = f"encoder.layers.{index}"
        for projection in ("q", "k", "v", "out"):
            shapes |= _layer(f"{layer}.self_attn.{projection}_proj", hidden, hidden)
        shapes |= _layer(f"{layer}.linear1", hidden, config.intermediate_size)
        shapes |= _layer(f"{layer}.linear2", config.intermediate_size, hidden)
        shapes |= _layer(f"{layer}.norm1", hidden) | _layer(f"{layer}.norm2", hidden)
    return shapes


def _head_shapes(config: EncoderConfig) -> list[Shapes]:
    embedding, hidden, vocab = config.embedding_size, config.hidden_size, config.vocab_size
    return [
        _layer("mlm.dense", hidden, embedding) | _layer("mlm.norm", embedding) | {"mlm.bias": (vocab,)},
        _layer("mts.dense", hidden, embedding) | {"mts.bias": (vocab,)},
        _layer("rtd.dense", hidden, hidden) | _layer("rtd.dense_prediction", hidden, 1),
    ]
