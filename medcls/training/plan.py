"""A recipe with every choice made, and what it trains on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from medcls.data import Document
from medcls.models.backbones import Backbone
from medcls.recipe import Recipe


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    backbone: Backbone | None  # HSLN and TF-IDF have none
    labels: list[str]
    train: Sequence[Document]
    dev: Sequence[Document]
    calibration: Sequence[Document] = ()  # only ever fits the temperature
    unlabelled: Sequence[Document] = ()
    soft_labels: np.ndarray | None = None  # [segments of train, labels], from teachers

    @property
    def phrases(self) -> list[Document]:
        """`label_phrases`, as examples of their labels."""
        described = self.recipe.label_phrases.items()
        return [Document("", (phrase,), (label,)) for label, phrases in described for phrase in phrases]

    def with_settings(self, **settings: Any) -> "Plan":
        return replace(self, recipe=self.recipe.model_copy(update=settings))
