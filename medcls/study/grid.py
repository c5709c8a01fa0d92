"""From a study file and overrides to the list of its runs."""

import hashlib
import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from medcls.data import DATASETS
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.files import user_path
from medcls.recipe import DataSettings, Recipe, make_recipe
from medcls.recipe.loading import KEYS, SECTIONS
from medcls.study.axes import (
    NO_BACKBONE,
    SEED,
    TEST,
    Axis,
    Level,
    flatten,
    override,
    read_axes,
    resolve,
)
from medcls.study.cell import Cell
from medcls.study.file import StudyFile, find_study, read_study
from medcls.study.paper import Paper

MOST_RUNS = 2000
FOLDER_OF = "data.dir."  # followed by a data set's name
LOCAL_KEYS = ("seed", "out", "device", "data.dir", "train.checkpoint_seconds")  # not another experiment
DEFAULT_RECIPE = "own_data"
# As a baseline, head=linear trains every layer on each text alone, and on nothing but the labels.
PLAIN_FINE_TUNING = {"small_data": False, "template": "{text}"}
SELF_TRAINING_KEYS = ("data.unlabelled", "teacher", "teaching.")


@dataclass(frozen=True)
class Study:
    name: str
    file: StudyFile
    axes: dict[str, Axis]
    cells: list[Cell]
    paper: Paper
    overrides: Mapping[str, Any]
    folder: Path


def load_study(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Study:
    """Read a file, or a shipped study by name, and check the recipe of every run. Overrides are dotted."""
    path, overrides = find_study(source), overrides or {}
    file = read_study(path)
    base = {"recipe": DEFAULT_RECIPE, **flatten(file.settings, path)}
    published = read_axes(file, path, base)
    axes, common = override(published, overrides)
    folder = user_path(common.pop("out", None) or base.get("out") or Path("runs", path.stem))
    folders = {key.removeprefix(FOLDER_OF): common.pop(key) for key in overrides if key.startswith(FOLDER_OF)}

    grid = {name: axis.levels for name, axis in axes.items() if name != TEST}
    if (count := math.prod(map(len, grid.values()))) > MOST_RUNS:
        raise MedclsError(f"{source} has {count:,} runs, and the limit is {MOST_RUNS:,}. Narrow an axis.")
    places = [dict(zip(grid, levels, strict=True)) for levels in itertools.product(*grid.values())]
    for place in places:
        if "backbone" in place and not family_of(resolve(_settings(base, place, common)).head).has_backbone:
            place["backbone"] = NO_BACKBONE  # so it runs once, whatever backbones the grid has
    places = list({tuple(place.values()): place for place in places}.values())
    tests = axes[TEST].levels if TEST in axes else []
    names = {resolve(_settings(base, place, common)).data.name for place in places}
    names |= {make_recipe(level.settings, level.changes).data.name for level in tests}
    if strangers := folders.keys() - names:
        used = ", ".join(sorted(filter(None, names))) or "no named set"
        raise MedclsError(f"{FOLDER_OF}{min(strangers)}: this study uses {used}.")

    def located(data: DataSettings, own: bool) -> Path | None:
        """`own` says that the folder was given for this level alone."""
        if data.name in folders:
            return user_path(folders[data.name])
        return data.dir if own else _folder_of(data, several=len(names - folders.keys()) > 1)

    def test_data(level: Level, training: DataSettings) -> DataSettings:
        reading = training.model_dump(exclude={"name", "dir", "train", "dev", "test", "titles"})
        shared = {"data.dir": common.get("data.dir", base.get("data.dir"))}
        data = make_recipe({"data": reading}, shared, level.settings, level.changes).data
        if not (data.name or data.test or _has_folder(level)):
            raise MedclsError(f"{path}: the test {level.name} needs data.name, data.dir or data.test.")
        return data.model_copy(update={"dir": None if data.test else located(data, _has_folder(level))})

    cells = []
    for place in places:
        settings = _settings(base, place, common)
        settings["data.dir"] = located(resolve(settings).data, any(map(_has_folder, place.values())))
        settings["out"] = folder / "runs" / _folder_name(place)
        recipe, as_published = (
            resolve(settings),
            resolve(_merged(base, *(p.settings for p in place.values()))),
        )
        test_sets = {level: test_data(level, recipe.data) for level in tests}
        cells.append(Cell(place, settings, recipe, test_sets, _departures(recipe, as_published)))
    return Study(path.stem, file, axes, cells, Paper(file.paper, published, path), overrides, folder)


def _merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later layers win. The defaults that suit a user's own model stay out of a study's fine-tuning."""
    settings = {key: value for layer in layers for key, value in layer.items()}
    if settings["recipe"] != DEFAULT_RECIPE or settings.get("head") != "linear":
        return settings
    teaches = any(key.startswith(SELF_TRAINING_KEYS) for key in settings)
    return PLAIN_FINE_TUNING | ({} if teaches else {"teaching.members": 0}) | settings


def _settings(base: Mapping[str, Any], place: Mapping[str, Level], common: Mapping[str, Any]) -> dict:
    levels = place.values()
    return _merged(base, *(level.settings for level in levels), common, *(level.changes for level in levels))


def _has_folder(level: Level) -> bool:
    return "data.dir" in level.settings or "data.dir" in level.changes


def _folder_of(data: DataSettings, several: bool) -> Path | None:
    """One data.dir serves several sets by holding a folder for each. CBLUE's files name their own set."""
    if not (data.dir and data.name):
        return data.dir
    if (data.dir / data.name).is_dir():
        return data.dir / data.name
    if several and not (data.name in DATASETS and DATASETS[data.name].cblue_task):
        raise MedclsError(
            f"This study uses several data sets, and {data.dir} has no folder {data.name}. "
            f"Give each set its own, as in {FOLDER_OF}{data.name}=FOLDER."
        )
    return data.dir


def _folder_name(place: Mapping[str, Level]) -> str:
    """Readable, and the same however the grid is narrowed. The hash tells apart labels that read alike."""
    labels = {name: level.label for name, level in sorted(place.items(), key=lambda item: item[0] == SEED)}
    words = "_".join(re.sub(r"[^\w.]+", "-", Path(label).name)[:32].strip("-.") for label in labels.values())
    digest = hashlib.sha256(repr(sorted(labels.items())).encode()).hexdigest()[:8]
    return f"{words.encode()[:150].decode(errors='ignore')}_{digest}"


def _departures(recipe: Recipe, published: Recipe) -> frozenset[str]:
    """The keys in which overrides have moved a run away from the file's. A backbone's local copy counts."""

    def value(of: Recipe, key: str) -> Any:
        return reduce(getattr, key.split("."), of)

    unused = (
        ("backbone",) if recipe.head == published.head and not family_of(recipe.head).has_backbone else ()
    )
    keys = set(KEYS).difference(SECTIONS, LOCAL_KEYS, unused)
    return frozenset(key for key in keys if value(recipe, key) != value(published, key))
