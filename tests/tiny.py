"""Tiny random checkpoints, laid out on disk as PaddleNLP and Transformers lay out real ones."""

import json
import pickle
import string
import zlib
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from tokenizers.pre_tokenizers import ByteLevel

# The kinds that training tells apart. The rest differ from these only in how they are read.
KINDS = ("ernie_health", "ernie_health_bare", "electra_small", "bert", "bert_bare", "roberta")
ARCHITECTURES = {
    "ernie_health": ("electra", "ErnieHealthDiscriminator"),
    "ernie_health_bare": ("electra", "ErnieHealthDiscriminator"),
    "electra_small": ("electra", "ElectraDiscriminator"),
    "ernie_3": ("ernie", "ErnieForMaskedLM"),
    "ernie_3_converted": ("ernie", "ErnieForMaskedLM"),
    "bert": ("bert", "BertForMaskedLM"),
    "bert_bare": ("bert", "BertModel"),
    "bert_unigram": ("bert", "BertModel"),
    "distilbert": ("distilbert", "DistilBertForMaskedLM"),
    "roberta": ("roberta", "RobertaForMaskedLM"),
    "xlm_roberta": ("xlm-roberta", "XLMRobertaForMaskedLM"),
}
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
    """Write one of `ARCHITECTURES` into `folder`. The first four are PaddleNLP's, the rest Hugging Face's."""
    family, architecture = ARCHITECTURES[kind]
    folder.mkdir(parents=True, exist_ok=True)
    roberta, paddle = family.endswith("roberta"), family == "electra" or kind == "ernie_3"
    vocabularies = {"roberta": _write_bpe, "xlm_roberta": _write_unigram, "bert_unigram": _write_unigram}
    config = {
        "model_type": family,
        "architectures": [architecture],
        "vocab_size": vocabularies.get(kind, _write_wordpiece)(folder),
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
        "layer_norm_eps": 1e-5 if roberta or kind.startswith("ernie_health") else 1e-12,
    }
    if family == "electra":
        config["embedding_size"] = 16 if kind == "electra_small" else HIDDEN
    state = _encoder(config, paddle=paddle)
    if family == "ernie":
        config |= {"use_task_id": True, "task_type_vocab_size": 3}
        state["embeddings.task_type_embeddings.weight"] = _random("task", (3, HIDDEN), 0.05)
    if family == "distilbert":
        config, state = _as_distilbert(config, state)
    (folder / "config.json").write_text(json.dumps(config))

    prefix = "" if architecture == "BertModel" else f"{family.removeprefix('xlm-')}."
    state = {prefix + name: array for name, array in state.items()} | _heads(kind, config["vocab_size"])
    if paddle:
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


def _as_distilbert(config, state):
    options = {
        "hidden_size": "dim",
        "num_hidden_layers": "n_layers",
        "num_attention_heads": "n_heads",
        "intermediate_size": "hidden_dim",
        "hidden_act": "activation",
        "hidden_dropout_prob": "dropout",
        "attention_probs_dropout_prob": "attention_dropout",
    }
    parts = [f"attention.{part}_lin" for part in ("q", "k", "v", "out")]
    parts += ["sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"]
    del config["type_vocab_size"], config["layer_norm_eps"], state["embeddings.token_type_embeddings.weight"]
    for (_, berts, _), its in zip(LAYER, parts, strict=True):
        state = {name.replace(berts, its).replace("encoder.", "transformer."): a for name, a in state.items()}
    return {options.get(key, key): value for key, value in config.items()}, state


def _heads(kind, vocab_size):
    square, bias = (HIDDEN, HIDDEN), _random("bias", (vocab_size,), 0.05)

    def rtd(name):
        return _layer(f"{name}.dense", square) | _layer(f"{name}.dense_prediction", (HIDDEN, 1))

    def mlm(dense, norm, bias_name, paddle=False):
        return _layer(dense, square, paddle=paddle) | _layer(norm, (HIDDEN,)) | {bias_name: bias}

    kind = {"ernie_3_converted": "bert", "xlm_roberta": "roberta"}.get(kind, kind)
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
        "ernie_3": mlm(
            "cls.predictions.transform", "cls.predictions.layer_norm", "cls.predictions.decoder_bias", True
        ),
        "distilbert": mlm("vocab_transform", "vocab_layer_norm", "vocab_projector.bias"),
        "roberta": mlm("lm_head.dense", "lm_head.layer_norm", "lm_head.bias"),
    }.get(kind, {})


def _common_hanzi():
    codes = [bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF)]
    return b"".join(codes[:3755]).decode("gb2312")


def _write_wordpiece(folder):
    characters = string.ascii_letters + string.digits + string.punctuation
    tokens = [
        *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"),
        *characters,
        *(f"##{character}" for character in characters),
        *"，。、；：？！（）《》【】“”‘’—…·～％≥≤±℃",
        *_common_hanzi(),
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


def _write_unigram(folder):
    """As the multilingual MiniLM's: ▁ starts each word, controls are pieces, and it truncates and pads."""
    controls = ["<s>", "<pad>", "</s>", "<unk>"]
    characters = "▁" + string.ascii_letters + string.digits + string.punctuation + _common_hanzi()
    pieces = [*characters, *(f"▁{word}" for word in WORDS.split())]
    scored = [*((token, 0.0) for token in controls), *((piece, -5.0) for piece in pieces), ("<mask>", 0.0)]
    tokenizer = Tokenizer(models.Unigram(scored, unk_id=3))
    tokenizer.normalizer = normalizers.NFKC()
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.add_special_tokens([*controls, "<mask>"])
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(pad_id=1, pad_token="<pad>")
    tokenizer.save(str(folder / "tokenizer.json"))
    return len(scored)
