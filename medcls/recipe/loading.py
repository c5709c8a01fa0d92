"""Recipes from YAML files and `key=value` overrides."""

import os
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from rapidfuzz import process

from medcls.errors import MedclsError
from medcls.files import user_path
from medcls.prompts.template import Template
from medcls.recipe.schema import LABEL_MAPS, Recipe, Section
from medcls.recipe.yaml_text import MAX_YAML, parse_yaml

SECTIONS = {
    name: field.default for name, field in Recipe.model_fields.items() if isinstance(field.default, Section)
}
KEYS = [
    *Recipe.model_fields,
    *(f"{name}.{key}" for name, part in SECTIONS.items() for key in type(part).model_fields),
]
COLLECTIONS = (*LABEL_MAPS, "labels", "data.ignore_labels")


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(resources.files("medcls.recipes"))).glob("*.yaml"))}


def load_recipe(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a file, or a shipped recipe by name. Overrides are nested or dotted: `{"train.lr": 1e-4}`."""
    path = _find(str(source), Path())
    default = {"out": Path("runs", path.stem)}
    recipe = make_recipe(default, *_with_ancestors(path, ()), overrides or {}, name=str(source))
    if recipe.template and ((names := recipe.data.text_column) or not recipe.data.train):
        # Otherwise the file decides which columns there are, and the template is checked once it is read.
        Template.parse(recipe.template, needs_slot=False, columns=names if isinstance(names, list) else ())
    return recipe


def make_recipe(*layers: Mapping[str, Any], name: str = "settings") -> Recipe:
    """Check and combine settings; later layers win, key by key."""
    merged: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in dotted(layer, name)):
        section, _, inner = key.partition(".")
        if inner:
            if not isinstance(merged.get(section, {}), Mapping):
                raise MedclsError(f"{name}: {section} should hold `label: word` lines.")
            merged[section] = {**merged.get(section, {}), inner: value}
        else:
            merged[key] = {} if key in LABEL_MAPS and value is None else value
    try:
        return Recipe.model_validate(merged)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = (
            f"{place} is {problem['input']!r:.200}. {problem['msg']}." if place else problem["ctx"]["error"]
        )
        raise MedclsError(f"{name}: {cause}") from None


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """`["seed=1", "template={text}是{label}"]`: values are text, but for `null` and lists or mappings."""
    overrides = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise MedclsError(f"{argument!r} is not an override: write key=value, such as seed=1.")
        takes_list = key == "data.text_column" or key.partition(".")[0] in (*LABEL_MAPS, "teacher")
        listed = takes_list and value.startswith("[")
        structured = key in COLLECTIONS or listed
        overrides[key] = parse_yaml(value, key) if structured or value in ("null", "") else value
    return overrides


def dump_recipe(recipe: Recipe) -> str:
    return yaml.safe_dump(recipe.model_dump(mode="json"), allow_unicode=True, sort_keys=False)


def dotted(settings: Mapping[str, Any], name: str) -> Iterable[tuple[str, Any]]:
    for key, value in settings.items():
        if key in SECTIONS:
            if not isinstance(value, Mapping | None):
                raise MedclsError(
                    f"{name}: {key} holds keys, not a value; for example {_nearest(f'{key}.', KEYS)}."
                )
            yield from dotted({f"{key}.{inner}": item for inner, item in (value or {}).items()}, name)
        elif key in KEYS or str(key).partition(".")[0] in LABEL_MAPS:
            yield key, value
        else:
            raise MedclsError(f"{name}: unknown key {key}. Did you mean {_nearest(str(key), KEYS)}?")


def _nearest(word: str, choices: Iterable[str]) -> str:
    """The likeliest choice: one that ends the same (lr → train.lr), or else the closest in spelling."""
    leaf = {"learning_rate": "lr"}.get(word.rpartition(".")[2], word.rpartition(".")[2])
    choices = list(choices)
    same_leaf = [choice for choice in choices if choice.rpartition(".")[2] == leaf]
    return process.extract(word, same_leaf or choices, limit=1)[0][0]


def _find(source: str, beside: Path) -> Path:
    shipped, path = shipped_recipes(), beside / user_path(source)
    if os.path.isfile(path):  # noqa: PTH113 - pathlib raises on a name that is too long
        return path
    if source in shipped:
        return shipped[source]
    raise MedclsError(
        f"{source} is neither a file nor a shipped recipe. Did you mean {_nearest(path.stem, shipped)}?"
    )


def _with_ancestors(path: Path, seen: tuple[Path, ...]) -> list[dict[str, Any]]:
    """The recipes that this one `extends`, oldest first, and then itself."""
    if path.resolve() in seen:
        raise MedclsError(f"{path} extends itself.")
    with path.open("rb") as file:  # a data file given by mistake may be large
        settings = parse_yaml(file.read(MAX_YAML + 1), str(path))
    if not isinstance(settings, dict):
        raise MedclsError(f"{path} is not a recipe: it should hold `key: value` lines.")
    if parent := settings.pop("extends", None):
        return [*_with_ancestors(_find(str(parent), path.parent), (*seen, path.resolve())), settings]
    return [settings]
