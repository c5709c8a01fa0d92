"""What a checkpoint's configuration says, and whether medcls's encoder computes that model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from medcls.errors import MedclsError

Family = Literal["bert", "distilbert", "electra", "ernie", "roberta"]
FAMILY_NAMES = "BERT, DistilBERT, RoBERTa, XLM-RoBERTa, ELECTRA, ERNIE 3.0 or ERNIE-Health"

ERNIE_HEALTH_VOCAB_SIZE = 22608

# Options that change what the encoder computes, each with the one value that medcls implements.
IMPLEMENTED = {
    "hidden_act": "gelu",
    "position_embedding_type": "absolute",
    "is_decoder": False,
}

# DistilBERT's name for each option that it shares with BERT.
DISTILBERT_OPTIONS = {
    "dim": "hidden_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size",
    "activation": "hidden_act",
    "dropout": "hidden_dropout_prob",
    "attention_dropout": "attention_probs_dropout_prob",
}


@dataclass(frozen=True)
class EncoderConfig:
    """The shape of a BERT-style encoder. All `max_positions` positions are usable, from 0."""

    vocab_size: int
    embedding_size: int
    hidden_size: int
    layers: int
    heads: int
    intermediate_size: int
    max_positions: int
    layer_norm_eps: float
    dropout: float
    attention_dropout: float


class Architecture(BaseModel):
    """A configuration under the names, and with the defaults, that PaddleNLP and Transformers share."""

    family: Family
    is_ernie_health: bool = False
    vocab_size: PositiveInt
    embedding_size: PositiveInt | None = None
    hidden_size: PositiveInt = 768
    num_hidden_layers: PositiveInt = 12
    num_attention_heads: PositiveInt = 12
    intermediate_size: PositiveInt = 3072
    max_position_embeddings: PositiveInt = 512
    layer_norm_eps: PositiveFloat = 1e-12
    hidden_dropout_prob: float = Field(0.1, ge=0, lt=1)
    attention_probs_dropout_prob: float = Field(0.1, ge=0, lt=1)
    pad_token_id: NonNegativeInt = 1  # matters only to RoBERTa, whose default this is
    type_vocab_size: NonNegativeInt = 2  # matters only when it is 0; the weights tell any other size
    use_task_id: bool = False  # ERNIE 3.0 adds row `task_id` of one more table to every token
    task_id: NonNegativeInt = 0

    @property
    def first_position(self) -> int:
        """RoBERTa counts positions from just after its padding id."""
        return self.pad_token_id + 1 if self.family == "roberta" else 0

    @property
    def is_ernie(self) -> bool:
        return self.family == "ernie" or self.is_ernie_health

    def encoder(self) -> EncoderConfig:
        """The encoder that is left once the positions before `first_position` are cut off."""
        return EncoderConfig(
            vocab_size=self.vocab_size,
            embedding_size=self.embedding_size or self.hidden_size,
            hidden_size=self.hidden_size,
            layers=self.num_hidden_layers,
            heads=self.num_attention_heads,
            intermediate_size=self.intermediate_size,
            max_positions=self.max_position_embeddings - self.first_position,
            layer_norm_eps=self.layer_norm_eps,
            dropout=self.hidden_dropout_prob,
            attention_dropout=self.attention_probs_dropout_prob,
        )


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MedclsError(f"{path} cannot be read as JSON ({error}). Copy or download it again.") from error
    if not isinstance(content, dict):
        raise MedclsError(f"{path} should hold a JSON object. Copy or download it again.")
    return content


def read_settings(path: Path) -> Architecture:
    """Read `config.json`, or PaddleNLP's older `model_config.json`; refuse other architectures."""
    values = {key: value for key, value in read_json(path).items() if value is not None}
    classes = [*values.get("architectures", []), values.get("init_class", "")]
    for nested in values.get("init_args", []):  # the older file nests the encoder inside its task model
        if isinstance(nested, dict):
            values |= nested
    is_ernie_health = values.get("vocab_size") == ERNIE_HEALTH_VOCAB_SIZE or "ErnieHealth" in str(classes)
    # The first BERT checkpoints, BioBERT among them, name no architecture at all.
    family = values.get("model_type") or values.get("init_class", "bert").removesuffix("Model").lower()
    if is_ernie_health and family.startswith("ernie"):
        family = "electra"
    elif family == "xlm-roberta":  # only its tokenizer differs
        family = "roberta"
    elif family == "distilbert":
        values = {DISTILBERT_OPTIONS.get(key, key): value for key, value in values.items()}
        values["type_vocab_size"] = 0
    if family not in get_args(Family):
        raise MedclsError(f"{path} describes a {family!r} model. Choose a {FAMILY_NAMES} backbone.")
    for option, implemented in IMPLEMENTED.items():
        if values.get(option, implemented) != implemented:
            raise MedclsError(
                f"{path} sets {option} to {values[option]!r}, and medcls implements only {implemented!r}. "
                "Choose another backbone."
            )
    try:
        settings = Architecture.model_validate(
            values | {"family": family, "is_ernie_health": is_ernie_health}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise MedclsError(f"{path}: {first['loc'][0]}: {first['msg']}. Restore the original file.") from error
    if settings.hidden_size % settings.num_attention_heads:
        raise MedclsError(f"{path}: num_attention_heads must divide hidden_size. Restore the original file.")
    return settings
