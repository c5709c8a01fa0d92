"""Kinds of model. Each is a module here with a `FAMILY`, and a line in `HEADS` of `recipe/schema.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from medcls.inference import Manifest, Model, Scorer
from medcls.recipe import HEADS
from medcls.training.plan import History, Plan, TrainingSet


@dataclass(frozen=True)
class Family:
    name: str  # for messages
    defaults: Callable[[Plan], dict[str, Any]]  # dotted recipe keys; it refuses data that it cannot learn
    fit: Callable[[Plan, TrainingSet, Path | None], tuple[Model, History]]  # the folder is for checkpoints
    load: Callable[[Path, Manifest, str, str], Scorer]  # folder, manifest, device, precision
    has_backbone: bool = False
    has_probe: bool = False  # which scores its own training rows, and is trained on all of them
    trains_in_steps: bool = False  # slow enough to keep checkpoints
    can_be_student: bool = False
    calibrates_itself: bool = False  # on folds of its own
    exports: bool = False

    @property
    def uses_paddle(self) -> bool:
        return self.trains_in_steps or self.has_backbone

    @property
    def tunes_a_prompt(self) -> bool:
        return self.trains_in_steps and self.has_backbone


def family(kind: str) -> Family:
    """By a manifest's `kind`."""
    return import_module(f"{__name__}.{kind}").FAMILY


def family_of(head: str | None) -> Family:
    """By a recipe's `head`."""
    return family(HEADS[head or "prompt"])
