"""Tiny random checkpoints, laid out on disk as PaddleNLP and Transformers lay out real ones."""

import json
import pickle
import string
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers.pre_tokenizers import ByteLevel

KINDS = ("ernie_health", "ernie_health_bare", "electra_small", "bert", "bert_bare", "roberta")
HIDDEN, INTERMEDIATE = 32, 64
WORDS = (
    "background objective methods results conclusions this sentence belongs to the section in of and is "
    "about was were we with text topic patients trial study pain fever cough heart skin age"
)

# The parts of an encoder layer: the name in PaddleNLP, the name in Transformers, and the sizes.
LAYER = [
    ("self_attn.q_proj", "attention.self.query", (HIDDEN, HIDDEN)),
    ("self_attn.k_proj", "attention.self.key", (HIDDEN, HIDDEN)),
    ("self_attn.v_proj", "attention.self.value", (HIDDEN, HIDDEN)),
    ("self_attn.out_proj", "attention.output.dense", (HIDDEN, HIDDEN)),
    ("norm1", "attention.output.LayerNorm", (HIDDEN,)),
    ("linear1", "intermediate.dense", (HIDDEN, INTERMEDIATE)),
    ("linear2", "output.dense", (INTERMEDIATE, HIDDEN)),
    ("norm2", "output.LayerNorm", (HIDDEN,)),
]


def write_checkpoint(folder: Path, kind: str, *, dropout: float = 0.1, layers: int = 2) -> Path:
    """Write one of `KINDS` into `folder`. The first three are PaddleNLP's, the rest Hugging Face's."""
    family, architecture = {
        "ernie_health": ("electra", "ErnieHealthDiscriminator"),
        "ernie_health_bare": ("electra", "ErnieHealthDiscriminator"),
        "electra_small": ("electra", "ElectraDiscriminator"),
        "bert": ("bert", "BertForMaskedLM"),
        "bert_bare": ("bert", "BertModel"),
        "roberta": ("roberta", "RobertaForMaskedLM"),
    }[kind]
    folder.mkdir(parents=True, exist_ok=True)
    roberta = family == "roberta"
    config = {
        "model_type": family,
        "architectures": [architecture],
        "vocab_size": _write_bpe(folder) if roberta else _write_wordpiece(folder),
        "hidden_size": HIDDEN,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "intermediate_size": INTERMEDIATE,
        "hidden_act": "gelu",
        "hidden_dropout_prob": dropout,
        "attention_probs_dropout_prob": dropout,
        "max_position_embeddings": 514 if roberta else 512,
        "type_vocab_size": 1 if roberta else 2,
        "pad_token_id": 1 if roberta else 0,
        "layer_norm_eps": 1e-5 if roberta or kind.startswith("ernie") else 1e-12,
    }
    if family == "electra":
        config["embedding_size"] = 16 if kind == "electra_small" else HIDDEN
    (folder / "config.json").write_text(json.dumps(config))

    prefix = "" if kind == "bert_bare" else f"{family}."
    state = {prefix + name: array for name, array in _encoder(config, paddle=family == "electra").items()}
    state |= _heads(kind, config["vocab_size"])
    if family == "electra":
        (folder / "model_state.pdparams").write_bytes(pickle.dumps(state, protocol=4))
    else:
        save_file(state, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def _random(name, shape, scale):
    """Seeded by name, so that a tensor does not depend on which others the checkpoint has."""
    return np.random.default_rng(zlib.crc32(name.encode())).normal(0, scale, shape).astype(np.float32)


def _layer(name, sizes, *, paddle=True, saved_as=None):
    """A linear layer, given two sizes, or a layer norm, given one."""
    weight = 1 + _random(name, sizes, 0.1) if len(sizes) == 1 else _random(name, sizes, 0.7 / sizes[0] ** 0.5)
    return {
        f"{saved_as or name}.weight": weight if paddle else weight.T.copy(),
        f"{saved_as or name}.bias": _random(f"{name}.bias", sizes[-1:], 0.05),
    }


def _encoder(config, *, paddle):
    width = config.get("embedding_size", HIDDEN)
    state = {
        f"embeddings.{name}_embeddings.weight": _random(name, (config[rows], width), scale)
        for name, rows, scale in [
            ("word", "vocab_size", 0.2),
            ("position", "max_position_embeddings", 0.05),
            ("token_type", "type_vocab_size", 0.05),
        ]
    }
    state |= _layer("embeddings.layer_norm", (width,), saved_as=None if paddle else "embeddings.LayerNorm")
    if width != HIDDEN:
        state |= _layer("embeddings_project", (width, HIDDEN))
    for index in range(config["num_hidden_layers"]):
        for name, torch_name, sizes in LAYER:
            saved_as = None if paddle else f"encoder.layer.{index}.{torch_name}"
            state |= _layer(f"encoder.layers.{index}.{name}", sizes, paddle=paddle, saved_as=saved_as)
    return state


def _heads(kind, vocab_size):
    square, bias = (HIDDEN, HIDDEN), _random("bias", (vocab_size,), 0.05)

    def rtd(name):
        return _layer(f"{name}.dense", square) | _layer(f"{name}.dense_prediction", (HIDDEN, 1))

    def mlm(dense, norm, bias_name):
        return _layer(dense, square, paddle=False) | _layer(norm, (HIDDEN,)) | {bias_name: bias}

    return {
        "ernie_health": {
            **rtd("discriminator_rtd"),
            **_layer("discriminator_mts", square),
            "bias_mts.weight": bias[:, None],
            **_layer("discriminator_csp.dense", square),
            **_layer("discriminator_csp.out_proj", (HIDDEN, 2)),
        },
        "electra_small": rtd("discriminator_predictions"),
        "bert": mlm(
            "cls.predictions.transform.dense", "cls.predictions.transform.LayerNorm", "cls.predictions.bias"
        ),
        "roberta": mlm("lm_head.dense", "lm_head.layer_norm", "lm_head.bias"),
    }.get(kind, {})


def _write_wordpiece(folder):
    codes = [bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF)]
    level_one = b"".join(codes[:3755]).decode("gb2312")
    characters = string.ascii_letters + string.digits + string.punctuation
    tokens = [
        *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        *characters,
        *(f"##{character}" for character in characters),
        *"，。、；：？！（）《》【】“”‘’—…·～％≥≤±℃",
        *level_one,
        "瘾",  # in one of CHIP-CTC's label words
        *WORDS.split(),
    ]
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    (folder / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    return len(tokens)


def _write_bpe(folder):
    """Every byte, and `WORDS` as single tokens when they follow a space, which is spelt Ġ."""
    merges = dict.fromkeys((f"Ġ{word[:i]}", word[i]) for word in WORDS.split() for i in range(len(word)))
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(ByteLevel.alphabet()), *map("".join, merges), "<mask>"]
    (folder / "vocab.json").write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    lines = ["#version: 0.2", *map(" ".join, merges)]
    (folder / "merges.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return len(tokens)
