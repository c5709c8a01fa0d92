"""Scores to predictions, over any backend. Nothing here imports Paddle."""

from medcls.inference.manifest import Manifest, PromptSpec
from medcls.inference.model import Model, Scorer

__all__ = ["Manifest", "Model", "PromptSpec", "Scorer"]
