"""The typed recipe, and how one is read from YAML and overrides."""

from medcls.recipe.loading import dump_recipe, load_recipe, make_recipe, parse_overrides, shipped_recipes
from medcls.recipe.schema import (
    HEADS,
    LABEL_MAPS,
    REST,
    DataSettings,
    HslnSettings,
    Recipe,
    TeachingSettings,
    TrainSettings,
)

__all__ = [
    "HEADS",
    "LABEL_MAPS",
    "REST",
    "DataSettings",
    "HslnSettings",
    "Recipe",
    "TeachingSettings",
    "TrainSettings",
    "dump_recipe",
    "load_recipe",
    "make_recipe",
    "parse_overrides",
    "shipped_recipes",
]
