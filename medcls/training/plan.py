"""What a training is given, and what it reports. Imports no Paddle."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from medcls.data import Document
from medcls.data.folds import split_folds
from medcls.models.backbones import Backbone
from medcls.models.frozen_outputs import FrozenOutputs
from medcls.prompts.template import Template
from medcls.recipe import Recipe
from medcls.targets import Target

logger = logging.getLogger(__name__)

SMALL_SET = 1000  # texts
FOLDS = 5


@dataclass(frozen=True)
class Splits:
    """A run's documents, by what each is for."""

    train: Sequence[Document]
    dev: Sequence[Document] = ()  # chooses the epoch, and calibrates
    calibration: Sequence[Document] = ()
    unlabelled: Sequence[Document] = ()
    reported: Sequence[Document] = ()  # in cross-validation, the scored parts of `train`
    reported_as: str = "none"  # or "test", "held-out", "cross-validation" or "dev"
    columns: Mapping[str, Any] = field(default_factory=dict)  # how the training file was read
    parts: int = FOLDS  # `train` is cut into these, and the first `scored_parts` are each scored by the rest
    scored_parts: int = 0
    only_names: bool = False  # no text is labelled: `train` holds the labels' names
    left_out: int = 0  # rows of the reported file that the model or a teacher is trained on

    @property
    def folds(self) -> int | None:
        """Their number, if the reported scores come from cross-validation."""
        return self.parts if self.reported_as == "cross-validation" else None

    def scored_folds(self, seed: int) -> list[tuple[list[Document], list[Document], np.ndarray]]:
        """As `split_folds` gives them."""
        return list(islice(split_folds(self.train, self.parts, seed), self.scored_parts))

    @property
    def reported_calibrates(self) -> bool:
        """Whether the reported split is validation data, and there is no other."""
        return self.reported_as in ("held-out", "cross-validation") and not (self.dev or self.calibration)

    @property
    def text_columns(self) -> list[str]:
        """Their names, if there are several."""
        return list(self.train[0].fields)

    @property
    def language(self) -> str:
        texts = (self.only_names and self.unlabelled) or self.train
        sample = " ".join(d.segments[0][:200] for d in texts[:: max(1, len(texts) // 500)])
        return "zh" if len(re.findall("[一-鿿]", sample)) > len(re.findall("[A-Za-z]+", sample)) else "en"


@dataclass(frozen=True)
class Plan:
    """A recipe with every choice made, and what it is to learn."""

    recipe: Recipe
    target: Target
    splits: Splits
    backbone: Backbone | None = None
    frozen_outputs: FrozenOutputs | None = None  # shared by every member and fold
    probe_states: FrozenOutputs | None = None  # kept only where a later run may want them
    on_pace: Callable[[float], None] | None = None  # is told the seconds that an example takes to train on
    said: set[str] = field(default_factory=set)  # shared by every member and fold

    def say_once(self, message: str, level: int = logging.INFO) -> None:
        """Log what each fold and teacher of the run would otherwise repeat."""
        if message not in self.said:
            self.said.add(message)
            logger.log(level, message)

    @property
    def is_small(self) -> bool:
        wanted = self.recipe.small_data and not (self.target.abstracts or self.recipe.teacher)
        return wanted and len(self.splits.train) <= SMALL_SET

    def is_joint(self, default: str = "{text}") -> bool:
        """Whether the recipe's template, or else `default`, puts a whole document in one sequence."""
        return Template.parse(
            self.recipe.template or default, needs_slot=False, columns=self.splits.text_columns
        ).joint

    def lend_outputs(self, network: Any) -> None:
        """Let a network on this plan's backbone use what its frozen layers have already given."""
        is_frozen = self.recipe.train.freeze is not None and not network.ops.on_gpu
        network.kept, network.kept_states = self.frozen_outputs if is_frozen else None, self.probe_states

    @contextmanager
    def lent_to(self, scorer: Any) -> Iterator[None]:
        """The same for a while, to a finished model's scorer of any family."""
        if self.backbone:
            self.lend_outputs(scorer)
        try:
            yield
        finally:
            scorer.kept = scorer.kept_states = None

    def trained_on(self, documents: Sequence[Document]) -> "Plan":
        return replace(self, splits=replace(self.splits, train=documents))

    def with_training(self, **settings: Any) -> "Plan":
        return self.with_settings(train=self.recipe.train.model_copy(update=settings))

    def with_settings(self, **settings: Any) -> "Plan":
        return replace(self, recipe=self.recipe.model_copy(update=settings))


class TrainingSet(NamedTuple):
    """What one model learns from: the labelled documents and label phrases, and whatever teachers add."""

    documents: Sequence[Document]
    soft_labels: np.ndarray | None = None  # [segments, labels], the teachers' probabilities


@dataclass
class History:
    """All of training's state but its tensors. Random numbers follow from the seed and the step."""

    losses: list[float] = field(default_factory=list)  # one a step
    validations: list[tuple[int, float]] = field(default_factory=list)  # (steps done, score on dev)
    seconds: float = 0.0

    @property
    def best_step(self) -> int | None:
        """Of equal scores, the latest."""
        return max(self.validations, key=lambda pair: (pair[1], pair[0]))[0] if self.validations else None

    @property
    def epochs_without_gain(self) -> int:
        scores = [score for _, score in self.validations]
        return len(scores) - 1 - scores.index(max(scores)) if scores else 0
