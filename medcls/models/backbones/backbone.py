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
from medcls.models.backbones.tokenizer import build_tokenizer, special_ids
from medcls.models.backbones.weights import Weights, in_paddle_layout


@dataclass(frozen=True)
class Backbone:
    """A pretrained encoder. `weights` has the names and layout of PaddleNLP's `ElectraModel`."""

    name: str
    family: Family
    config: EncoderConfig
    tokenizer: Tokenizer
    special: dict[str, int]
    weights: Mapping[str, np.ndarray]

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
    family = settings.family
    if family == "roberta" and checkpoint.vocabulary.suffix == ".txt" and in_paddle_layout(tensors):
        family = "bert"  # PaddleNLP files HFL's Chinese "RoBERTa" models, which are BERTs, under RoBERTa
    # RoBERTa counts positions from just after its padding id.
    first_position = settings.pad_token_id + 1 if family == "roberta" else 0
    config = settings.encoder(first_position)

    tokenizer = build_tokenizer(
        checkpoint.vocabulary, lower_case=checkpoint.lower_case, isolate_symbols=settings.is_ernie_health
    )
    if tokenizer.get_vocab_size() > config.vocab_size:
        raise MedclsError(
            f"{checkpoint.vocabulary} has {tokenizer.get_vocab_size()} tokens, but the model embeds only "
            f"{config.vocab_size}. Use the vocabulary that came with these weights."
        )
    special = special_ids(tokenizer, checkpoint.vocabulary)
    weights = Weights(checkpoint.weights, tensors, config, first_position)
    return Backbone(name, family, config, tokenizer, special, weights)
