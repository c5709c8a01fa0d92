"""PaddleNLP's built-in names, restated here because importing PaddleNLP is slow and patches Paddle."""

from typing import Any, NamedTuple

from medcls.models.backbones.config import ERNIE_HEALTH_VOCAB_SIZE, Architecture, Family

MODELS = "https://bj.bcebos.com/paddlenlp/models/transformers"
VOCABULARIES = "https://bj.bcebos.com/paddle-hapi/models/bert"
ERNIE_HEALTH = "https://paddlenlp.bj.bcebos.com/models/transformers/ernie-health-chinese"

CHINESE, UNCASED, CASED = 21128, 30522, 28996  # the sizes of Google's three vocabularies
SMALL = {"embedding_size": 128, "hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 1024}
LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
ERNIE_3_SIZES = {  # layers, width, attention heads
    "xbase": (20, 1024, 16),
    "base": (12, 768, 12),
    "medium": (6, 768, 12),
    "mini": (6, 384, 12),
    "micro": (4, 384, 12),
    "nano": (4, 312, 12),
    "pico": (3, 128, 2),
}


class Builtin(NamedTuple):
    """Where a named model's two files are, and the configuration that comes with neither."""

    weights_url: str
    vocabulary_url: str
    settings: Architecture
    lower_case: bool = True


def _settings(family: Family, vocab_size: int, **changes: Any) -> Architecture:
    return Architecture(family=family, vocab_size=vocab_size, **changes)


def _ernie_3(size: str, file: str, use_task_id: bool) -> Builtin:
    layers, width, heads = ERNIE_3_SIZES[size]
    settings = _settings(
        "ernie",
        40000,
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        intermediate_size=4 * width,
        max_position_embeddings=2048,
        use_task_id=use_task_id,
    )
    stem = f"{MODELS}/ernie_3.0/ernie_3.0_{file}"
    return Builtin(f"{stem}.pdparams", f"{stem}_vocab.txt", settings)


BUILTINS = {
    **{
        f"ernie-3.0-{size}-zh": _ernie_3(size, f"{size}_zh", use_task_id=True)
        for size in ERNIE_3_SIZES
        if size != "pico"
    },
    **{
        f"ernie-3.0-tiny-{size}-v2-zh": _ernie_3(size, f"tiny_{size}_v2", use_task_id=False)
        for size in ERNIE_3_SIZES
        if size != "xbase"
    },
    "ernie-health-chinese": Builtin(
        f"{ERNIE_HEALTH}/ernie-health-chinese.pdparams",
        f"{ERNIE_HEALTH}/vocab.txt",
        _settings("electra", ERNIE_HEALTH_VOCAB_SIZE, layer_norm_eps=1e-5, is_ernie_health=True),
    ),
    **{
        name: Builtin(
            f"{MODELS}/electra/{name}.pdparams",
            f"{MODELS}/electra/{name}-vocab.txt",
            _settings("electra", UNCASED, **size),
        )
        for name, size in {"electra-small": SMALL, "electra-base": {}, "electra-large": LARGE}.items()
    },
    **{
        name: Builtin(
            f"{MODELS}/{name}/{name}.pdparams",
            f"{MODELS}/{name}/vocab.txt",
            _settings("electra", CHINESE, **size),
        )
        for name, size in {"chinese-electra-small": SMALL, "chinese-electra-base": {}}.items()
    },
    "bert-base-uncased": Builtin(
        f"{MODELS}/bert-base-uncased.pdparams",
        f"{VOCABULARIES}/bert-base-uncased-vocab.txt",
        _settings("bert", UNCASED),
    ),
    "bert-base-cased": Builtin(
        f"{MODELS}/bert/bert-base-cased.pdparams",
        f"{VOCABULARIES}/bert-base-cased-vocab.txt",
        _settings("bert", CASED),
        lower_case=False,
    ),
    "bert-base-chinese": Builtin(
        f"{MODELS}/bert/bert-base-chinese.pdparams",
        f"{VOCABULARIES}/bert-base-chinese-vocab.txt",
        _settings("bert", CHINESE),
    ),
    **{
        name: Builtin(
            f"{MODELS}/bert/{name}.pdparams", f"{MODELS}/bert/{name}-vocab.txt", _settings("bert", CHINESE)
        )
        for name in ("bert-wwm-chinese", "bert-wwm-ext-chinese")
    },
    **{
        name: Builtin(
            f"{MODELS}/macbert/{name}.pdparams",
            f"{VOCABULARIES}/bert-base-chinese-vocab.txt",
            _settings("bert", CHINESE, **size),
        )
        for name, size in {"macbert-base-chinese": {}, "macbert-large-chinese": LARGE}.items()
    },
    "hfl/roberta-wwm-ext": Builtin(
        f"{MODELS}/roberta_base/roberta_chn_base.pdparams",
        f"{MODELS}/roberta_base/vocab.txt",
        _settings("bert", CHINESE),
    ),
    "hfl/roberta-wwm-ext-large": Builtin(
        f"{MODELS}/roberta_large/roberta_chn_large.pdparams",
        f"{MODELS}/roberta_large/vocab.txt",
        _settings("bert", CHINESE, **LARGE),
    ),
}

# PaddleNLP has a tokenizer under these names, but no weights of its own.
HUB_ALIASES = {"roberta-base": "FacebookAI/roberta-base", "roberta-large": "FacebookAI/roberta-large"}

# Checkpoints that their authors publish on Hugging Face, and that PaddleNLP converted: either source will do.
# Others' conversions of ERNIE are left out, because they may lack pretrained heads that the original has.
# The files of the two sources have not been compared with each other.
ON_THE_HUB = {
    "bert-base-chinese": "google-bert/bert-base-chinese",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "bert-base-cased": "google-bert/bert-base-cased",
    "bert-wwm-chinese": "hfl/chinese-bert-wwm",
    "bert-wwm-ext-chinese": "hfl/chinese-bert-wwm-ext",
    "macbert-base-chinese": "hfl/chinese-macbert-base",
    "macbert-large-chinese": "hfl/chinese-macbert-large",
    "hfl/roberta-wwm-ext": "hfl/chinese-roberta-wwm-ext",
    "hfl/roberta-wwm-ext-large": "hfl/chinese-roberta-wwm-ext-large",
}
OTHER_SOURCE = ON_THE_HUB | {repo: name for name, repo in ON_THE_HUB.items()}
