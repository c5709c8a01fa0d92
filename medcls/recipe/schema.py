"""Every setting of a run. None means "choose from the data and backbone". See docs/reference/recipes.md."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from medcls.files import user_path
from medcls.prompts.template import Template
from medcls.prompts.verbalizer import as_word


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | Path) else value


def _path_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _one_or_several(names: str | list[str] | None) -> str | list[str] | None:
    return names if not isinstance(names, list) or len(names) > 1 else next(iter(names), None)


Words = Annotated[list[str], BeforeValidator(_listed)]
File = Annotated[Path, AfterValidator(user_path)]
Phrases = Annotated[list[Annotated[str, Field(pattern=r"\S")]], BeforeValidator(_listed)]
Share = Annotated[float, Field(ge=0, lt=1)]

# Each head's module in `families`.
HEADS = dict.fromkeys(("prompt", "mts", "mlm", "linear"), "prompt") | {
    name: name for name in ("auto", "probe", "hsln", "tfidf", "ngrams")
}
LABEL_MAPS = ("label_words", "label_phrases", "label_shares")
REST = Path("rest")  # as data.unlabelled: the training rows that data.shots or data.fraction left out


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class DataSettings(Section):
    name: str | None = None
    dir: File | None = None
    train: File | None = None
    dev: File | None = None
    test: File | None = None
    titles: File | None = None
    unlabelled: File | None = None  # or REST
    text_column: Annotated[str | list[str] | None, AfterValidator(_one_or_several)] = None
    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    label_separator: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    ignore_labels: Words = []
    holdout: Share | None = None
    folds: Annotated[int, Field(ge=2)] | None = None
    calibration: Share | None = None
    keep_seen: bool | None = None
    shots: PositiveInt | None = None
    fraction: Annotated[float, Field(gt=0, le=1)] | None = None


class TrainSettings(Section):
    epochs: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    lr: PositiveFloat | None = None
    batch_size: PositiveInt | None = None
    schedule: Literal["linear", "constant", "exponential"] = "linear"
    warmup: Share = 0.1
    weight_decay: NonNegativeFloat = 0.01
    clip: PositiveFloat = 1.0
    dropout: Share | None = None
    patience: PositiveInt | None = None
    metric: Literal["accuracy", "macro_f1", "micro_f1", "weighted_f1"] = "weighted_f1"
    freeze: NonNegativeInt | None = None
    drop_sentences: Share = 0.0
    loose_headings: bool = False
    accumulate: PositiveInt = 1
    recompute: bool = False
    checkpoint_seconds: NonNegativeFloat = 120


class TeachingSettings(Section):
    members: NonNegativeInt = 0
    tfidf: Share = 0.0
    splices: Annotated[float, Field(ge=0, le=100)] = 0.0
    temperature: PositiveFloat = 1.5
    epochs: PositiveInt = 2
    most_unlabelled: PositiveInt = 50_000

    @property
    def declined(self) -> bool:
        return "members" in self.model_fields_set and not self.members


class HslnSettings(Section):
    vectors: File | None = None
    encoder: Literal["lstm", "cnn"] = "lstm"
    width: PositiveInt = 200


class Recipe(Section):
    backbone: Annotated[str | None, BeforeValidator(_path_as_text)] = None
    layers: PositiveInt | None = None
    head: Literal[tuple(HEADS)] | None = None  # type: ignore[valid-type]
    template: str | None = None
    labels: Phrases = []
    label_words: dict[str, Annotated[Words, Field(min_length=1)]] = {}
    label_phrases: dict[str, Phrases] = {}
    label_shares: dict[str, Annotated[float, Field(gt=0, lt=1)]] = {}
    max_length: PositiveInt | None = None
    long_texts: Literal["windows", "cut"] | None = None
    prior_correction: Annotated[float, Field(ge=0, le=1)] = 0.0
    transitions: NonNegativeFloat | None = None
    teacher: Annotated[list[File], BeforeValidator(_listed)] = []
    small_data: bool = False
    review: bool = True
    data: DataSettings = DataSettings()
    train: TrainSettings = TrainSettings()
    teaching: TeachingSettings = TeachingSettings()
    hsln: HslnSettings = HslnSettings()
    device: Literal["auto", "cpu", "gpu"] = "auto"
    precision: Literal["auto", "fp32"] = "auto"
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    out: File | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_student_stands_alone(cls, settings: Any) -> Any:
        """Distillation is for speed, which a probe beside the student would take away."""
        distils = isinstance(settings, dict) and settings.get("head") == "auto" and settings.get("teacher")
        return settings | {"head": "prompt"} if distils else settings

    @model_validator(mode="after")
    def _holds_together(self) -> "Recipe":
        if sum(self.label_shares.values()) > 1.001:
            raise ValueError("label_shares add up to more than 1.")
        if self.data.folds and self.data.holdout:
            raise ValueError("data.folds and data.holdout are two ways to score; choose one.")
        if self.template is not None:
            Template.parse(self.template, needs_slot=self.head not in ("linear", "probe"), columns=None)
        return self

    def name_text(self, label: str) -> str:
        """What stands for a label where it is compared with texts."""
        return ", ".join(self.label_words.get(label) or [as_word(label)])

    def portable(self, exclude_defaults: bool = False) -> dict[str, Any]:
        """The settings that shape the model, without where its data lay or which machine trained it."""
        local: dict[str, Any] = dict.fromkeys(
            ("data", "teacher", "review", "out", "device", "precision"), True
        )
        local["train"] = {"accumulate", "recompute", "checkpoint_seconds"}
        local["hsln"] = {"vectors"}
        return self.model_dump(mode="json", exclude=local, exclude_defaults=exclude_defaults)
