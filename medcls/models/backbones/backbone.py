"""A checkpoint's configuration, tokenizer and weights, put together and checked against each other."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from medcls.errors import MedclsError
from medcls.models.backbones.config import EncoderConfig, Family
from medcls.models.backbones.locate import locate
from medcls.models.backbones.tensors import read_tensors
from medcls.models.backbones.tokenizer import build_tokenizer
from medcls.models.backbones.weights import TOKEN_TYPES, Weights, in_paddle_layout


@dataclass(frozen=True)
class Backbone:
    """A pretrained encoder. `weights` has the names and layout of PaddleNLP's `ElectraModel`."""

    name: str
    family: Family
    config: EncoderConfig
    tokenizer: Tokenizer
    special: dict[str, int]  # the ids of "cls", "sep", "mask" and "unk"
    weights: Mapping[str, np.ndarray]

    @property
    def segment_types(self) -> int:
        """How many rows of the token-type table a sequence may use."""
        # RoBERTa, and the BERTs that took over its control tokens, give both texts of a pair the first type.
        if self.family == "roberta" or self.tokenizer.id_to_token(self.special["sep"]) == "</s>":
            return 1
        return len(self.weights[TOKEN_TYPES])

    @property
    def own_head(self) -> str:
        """The one that it was pretrained with."""
        return "mts" if self.family == "electra" and "mlm.bias" not in self.weights else "mlm"

    def fingerprint(self) -> str:
        """Tells checkpoints apart wherever they lie, from the vectors that any further training moves."""
        digest = hashlib.sha256(repr(sorted(self.tokenizer.get_vocab().items())).encode())
        for name in sorted(self.weights):
            if name.endswith("bias"):
                digest.update(self.weights[name].tobytes())
        return digest.hexdigest()


def load_backbone(name: str) -> Backbone:
    """Load a folder, a PaddleNLP name or a Hugging Face id, tried in that order."""
    checkpoint = locate(name)
    settings = checkpoint.settings
    tensors = read_tensors(checkpoint.weights)
    if settings.family == "roberta" and checkpoint.vocabulary.suffix == ".txt" and in_paddle_layout(tensors):
        # PaddleNLP files HFL's Chinese "RoBERTa" models, which are BERTs, under RoBERTa.
        settings = settings.model_copy(update={"family": "bert"})
    config = settings.encoder()

    tokenizer, special = build_tokenizer(
        checkpoint.vocabulary, lower_case=checkpoint.lower_case, ernie=settings.is_ernie
    )
    token_count = max(tokenizer.get_vocab_size(), max(special.values()) + 1)
    if token_count > config.vocab_size:
        raise MedclsError(
            f"{checkpoint.vocabulary} has {token_count} tokens, but the model embeds only "
            f"{config.vocab_size}. Use the vocabulary that came with these weights."
        )
    return Backbone(
        name, settings.family, config, tokenizer, special, Weights(checkpoint.weights, tensors, settings)
    )
