"""The axes of a grid, and what overrides do to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations
from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.recipe import LABEL_MAPS, Recipe, load_recipe
from medcls.recipe.loading import KEYS, dotted
from medcls.study.file import StudyFile

SEED, TEST = "seed", "test"
# For these, a list or a comma is one value.
NEVER_AXES = ("data.ignore_labels", "data.text_column", "data.label_separator")
NEVER_SPLIT = ("template", *LABEL_MAPS, "out")  # a comma is part of these values
DATA_SOURCES = ("data.name", "data.train", "data.dev", "data.test")


@dataclass(frozen=True)
class Level:
    name: str  # in the study file
    label: str  # in tables: it follows the overrides, so that it never names what was not used
    settings: Mapping[str, Any] = field(compare=False)  # the file's
    changes: Mapping[str, Any] = field(default_factory=dict, compare=False)  # the overrides'


NO_BACKBONE = Level("none", "none", {})


@dataclass(frozen=True)
class Axis:
    levels: list[Level]
    is_key: bool  # its name is a recipe key, and its levels are that key's values
    decides: frozenset[str]  # the keys that its labels speak of


def flatten(settings: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Checked, dotted keys. `recipe` names the one to start from, which may lie beside the study."""
    flat = dict(dotted({key: value for key, value in settings.items() if key != "recipe"}, str(path)))
    if recipe := settings.get("recipe"):
        beside = path.parent / str(recipe)
        flat["recipe"] = str(beside if beside.is_file() else recipe)
    return flat


def resolve(settings: Mapping[str, Any]) -> Recipe:
    rest = dict(settings)
    return load_recipe(rest.pop("recipe"), rest)


def read_axes(file: StudyFile, path: Path, base: Mapping[str, Any]) -> dict[str, Axis]:
    """The file's axes, after one for its test sets if it has any."""
    axes = {TEST: _named(file.tests, path, base)} if file.tests else {}
    for name, levels in file.axes.items():
        if name == TEST or (isinstance(levels, dict) and name in (*KEYS, "recipe")):
            raise MedclsError(f"{path}: {name} is taken, so this axis needs another name.")
        if isinstance(levels, dict):
            axes[name] = _named(levels, path, base)
        else:
            values = [Level(_text(value), _text(value), flatten({name: value}, path)) for value in levels]
            axes[name] = Axis(values, True, frozenset([name]))
    return axes


def _named(given: Mapping[str, Any], path: Path, base: Mapping[str, Any]) -> Axis:
    levels = [Level(name, name, flatten(settings or {}, path)) for name, settings in given.items()]
    decides = {key for level in levels for key in level.settings}
    recipes = [resolve({**base, **level.settings}) for level in levels]
    if len({recipe.backbone for recipe in recipes} - {None}) > 1:
        decides.add("backbone")
    if len({(recipe.data.name, recipe.data.train) for recipe in recipes}) > 1:
        decides.update(DATA_SOURCES)
    return Axis(levels, False, frozenset(decides))


def override(axes: Mapping[str, Axis], overrides: Mapping[str, Any]) -> tuple[dict[str, Axis], dict]:
    """The axes narrowed, replaced or added to, and the overrides that are left for every run."""
    axes, common = dict(axes), {}
    # Axes are chosen first, so that the order of the arguments does not matter.
    for key, value in sorted(overrides.items(), key=lambda item: item[0] not in axes):
        if key in axes:
            axes[key] = _choose(key, axes[key], _values(key, value))
        elif name := next((name for name in axes if key.startswith(f"{name}.")), None):
            axes[name] = _change_level(name, axes[name], key.removeprefix(f"{name}."), value)
        elif name := next((n for n, axis in axes.items() if key in axis.decides and n != TEST), None):
            first, *others = axes[name].levels
            if others:
                raise MedclsError(
                    f"{key} differs along the axis {name}. Choose one level with {name}={first.name}, "
                    f"or change one with {name}.{first.name}.{key}=VALUE."
                )
            axes[name] = _change_level(name, axes[name], f"{first.name}.{key}", value)
        elif key in KEYS and key not in NEVER_AXES and len(values := _values(key, value)) > 1:
            axes[key] = _choose(key, Axis([], True, frozenset([key])), values)
        else:
            common[key] = value
    _check_labels(axes)
    return axes, common


def _check_labels(axes: Mapping[str, Axis]) -> None:
    """Labels must differ along an axis, and no other axis may overrule what they say."""
    grid = {name: axis for name, axis in axes.items() if name != TEST}
    for (name, axis), (other, rival) in permutations(grid.items(), 2):
        spoken_of = axis.decides if axis.is_key else axis.decides & {"backbone"}
        if keys := {key for level in rival.levels for key in {**level.settings, **level.changes}} & spoken_of:
            raise MedclsError(f"The axes {name} and {other} both set {min(keys)}. Set it along one of them.")
    for name, axis in axes.items():
        labels = [_number_or_text(level.label) for level in axis.levels]
        if len(set(labels)) < len(labels):
            raise MedclsError(f"The axis {name} has the same level twice. Give each once.")


def _choose(name: str, axis: Axis, values: list[Any]) -> Axis:
    known, levels = {_number_or_text(level.name): level for level in axis.levels}, []
    for value in values:
        text = _text(value)
        if level := known.get(_number_or_text(text)):
            levels.append(level)
        elif axis.is_key:
            levels.append(Level(text, text, {}, {name: None if text == "null" else value}))
        else:
            raise MedclsError(f"{name} has no level {text}. Choose from {', '.join(map(str, known))}.")
    return replace(axis, levels=levels)


def _change_level(name: str, axis: Axis, target: str, value: Any) -> Axis:
    """`target` is LEVEL.KEY; on an axis of one key's values, it is the value that another stands in for."""
    for level in sorted(axis.levels, key=lambda level: -len(level.name)):
        if target == level.name if axis.is_key else target.startswith(f"{level.name}."):
            key, label = name if axis.is_key else target.removeprefix(f"{level.name}."), level.label
            if key in axis.decides:
                renames = axis.is_key or key in ("backbone", "recipe")
                label = _text(value) if renames else f"{label} ({key}={value})"
            changed = replace(level, label=label, changes={**level.changes, key: value})
            return replace(axis, levels=[changed if other == level else other for other in axis.levels])
    form, names = "LEVEL" if axis.is_key else "LEVEL.KEY", ", ".join(level.name for level in axis.levels)
    raise MedclsError(f"{name}.{target}: write {name}.{form}=VALUE, where LEVEL is one of {names}.")


def _values(key: str, value: Any) -> list[Any]:
    if isinstance(value, str) and key not in NEVER_SPLIT:
        return [part.strip() for part in value.split(",")]
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _text(value: Any) -> str:
    return "null" if value is None else str(value)


def _number_or_text(text: str) -> float | str:
    """So that 1.0 chooses the level 1."""
    try:
        return float(text)
    except ValueError:
        return text
