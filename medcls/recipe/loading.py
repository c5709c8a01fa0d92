"""Recipes from YAML files and `key=value` overrides."""

from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from rapidfuzz import process

from medcls.errors import MedclsError
from medcls.recipe.schema import Recipe, Settings

SECTIONS = {
    name: field.default for name, field in Recipe.model_fields.items() if isinstance(field.default, Settings)
}
KEYS = [
    *Recipe.model_fields,
    *(f"{name}.{key}" for name, part in SECTIONS.items() for key in type(part).model_fields),
]
COLLECTIONS = ("label_words", "data.ignore_labels")


class _AsTyped(yaml.SafeLoader):
    """Leaves scalars as text for the schema to read, so that the labels 01, NO and 1.0 stay what they are."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:  # YAML would keep the last, and drop the first in silence
                raise yaml.MarkedYAMLError(problem=f"{key.value} stands twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(resources.files("medcls.recipes"))).glob("*.yaml"))}


def load_recipe(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read a file, or a shipped recipe by name. Overrides are nested or dotted: `{"train.lr": 1e-4}`."""
    path = _find(str(source), Path())
    default = {"out": Path("runs", path.stem)}
    return make_recipe(default, *_with_ancestors(path, ()), overrides or {}, name=str(source))


def make_recipe(*layers: Mapping[str, Any], name: str = "settings") -> Recipe:
    """Check and combine settings; later layers win, key by key."""
    merged: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in dotted(layer, name)):
        section, _, inner = key.partition(".")
        if inner:
            merged[section] = {**merged.get(section, {}), inner: value}
        else:
            merged[key] = {} if key == "label_words" and value is None else value
    try:
        return Recipe.model_validate(merged)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        cause = f"{place} is {problem['input']!r}. {problem['msg']}." if place else problem["ctx"]["error"]
        raise MedclsError(f"{name}: {cause}") from None


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """`["seed=1", "template={text}是{label}"]`: values are text, but for `null` and lists or mappings."""
    overrides = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not equals:
            raise MedclsError(f"{argument!r} is not an override: write key=value, such as seed=1.")
        structured = key in COLLECTIONS or (key.startswith("label_words.") and value.startswith("["))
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
        elif key in KEYS or str(key).startswith("label_words."):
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
    shipped, path = shipped_recipes(), beside / Path(source).expanduser()
    if path.is_file():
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
    settings = parse_yaml(path.read_bytes(), str(path))
    if not isinstance(settings, dict):
        raise MedclsError(f"{path} is not a recipe: it should hold `key: value` lines.")
    if parent := settings.pop("extends", None):
        return [*_with_ancestors(_find(str(parent), path.parent), (*seen, path.resolve())), settings]
    return [settings]


def parse_yaml(source: str | bytes, name: str) -> Any:
    try:
        return yaml.load(source, _AsTyped)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = (
            "Merge the two." if "twice" in str(error.problem) else "A value that starts with { needs quotes."
        )
        raise MedclsError(f"{name}{line}: {error.problem}. {hint}") from None
    except yaml.YAMLError:
        raise MedclsError(f"{name} is not UTF-8 text: save it as UTF-8.") from None
