"""`medcls study --dry-run`: what a study lacks, what it would download, and how long it would take."""

import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from medcls.data import DATASETS, read_labelled
from medcls.data.datasets import Extent, download_size
from medcls.data.streams import open_bytes
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.fitting import make_plan
from medcls.fitting.forecast import in_words
from medcls.fitting.planning import BACKBONES
from medcls.models.backbones import Backbone, load_backbone
from medcls.models.backbones.locate import on_offer
from medcls.progress import progress
from medcls.recipe import LABEL_MAPS, REST, DataSettings, Recipe
from medcls.runs.splits import load_splits, read_options
from medcls.study.cell import Cell, test_paths
from medcls.study.estimate import pace, run_seconds
from medcls.study.grid import Study
from medcls.study.stand_ins import stand_in_backbone, stand_in_splits
from medcls.training.plan import Splits

Found = TypeVar("Found")


@dataclass
class Preview:
    seconds: dict[str, float] = field(default_factory=dict)  # by the name of each run that can start
    finished: list[str] = field(default_factory=list)  # runs that would be skipped
    downloads: dict[str, int] = field(default_factory=dict)  # bytes, or 0 where the host does not say
    problems: dict[str, list[str]] = field(default_factory=dict)  # each cause, and the runs that it stops
    device: str = "CPU"
    may_stop_early: bool = False

    def __str__(self) -> str:
        stopped = {name for names in self.problems.values() for name in names}
        counts = {"to train": self.seconds, "finished": self.finished, "cannot start": stopped}
        lines = [
            "Runs: " + ", ".join(f"{len(runs):,} {state}" for state, runs in counts.items() if runs) + "."
        ]
        if self.seconds:
            early = " Early stopping may shorten that." * self.may_stop_early
            total = in_words(sum(self.seconds.values()))
            lines += [f"Time: roughly {total}, one run after another on this machine's {self.device}.{early}"]
        if self.downloads:
            sizes = ", ".join(f"{name} ({_megabytes(size)})" for name, size in self.downloads.items())
            lines += [f"Downloads: {_megabytes(sum(self.downloads.values()))} in all, for {sizes}."]
        elif not stopped:
            lines += ["Downloads: none."]
        return "\n".join(lines)


def _megabytes(size: int) -> str:
    return f"{max(1, size / 1e6):,.0f} MB" if size else "size unknown"


def preview_study(study: Study) -> Preview:
    """Find each run's data and backbone, and estimate its time. Nothing is trained or written.

    For what is not yet on disk, its host is asked for the size, and for a backbone's configuration.
    Whether a set under `tests` suits the model is found only by the run.
    """
    planner = _Planner()
    # Runs on the same data come together, so that one set at a time is in memory.
    cells = sorted(study.cells, key=lambda cell: _data_key(cell.recipe))
    with progress("Checking the runs", len(cells)) as report, _quietly():
        for done, cell in enumerate(cells, 1):
            planner.add(cell)
            report(done, cell.name)
    return planner.preview


@contextmanager
def _quietly() -> Iterator[None]:
    """Planning says how a file was read and split, which each run says again when it starts."""
    logger = logging.getLogger("medcls")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def _data_key(recipe: Recipe) -> str:
    """What decides the sizes of the splits."""
    return (
        recipe.data.model_dump_json() + family_of(recipe.head).name + repr((recipe.teacher, recipe.teaching))
    )


class _Planner:
    def __init__(self) -> None:
        self.preview = Preview()
        self._known: dict[Hashable, Any] = {}
        self._data: dict[Hashable, Any] = {}

    def add(self, cell: Cell) -> None:
        recipe, family = cell.recipe, family_of(cell.recipe.head)
        # Each is looked for even if another is missing, so that one dry run names them all.
        needs: list[Callable[[], object]] = [partial(self._splits, recipe)]
        needs += [partial(self._test_size, data) for data in cell.tests.values()]
        if family.has_backbone and recipe.backbone:
            needs += [partial(self._backbone, recipe.backbone)]
        data = recipe.data
        files = data.dev, data.test, data.titles, data.unlabelled, recipe.hsln.vectors
        needs += [partial(_check_file, file) for file in files if file and file != REST]
        if sum(self._attempt(cell, need) is None for need in needs):
            return
        if (cell.folder / "metrics.json").exists():
            self.preview.finished.append(cell.name)
            return
        key = recipe.model_dump_json(exclude={"seed", "out"})
        if seconds := self._attempt(cell, partial(_once, self._known, key, partial(self._seconds, cell))):
            self.preview.seconds[cell.name] = seconds

    def _attempt(self, cell: Cell, find: Callable[[], Found]) -> Found | None:
        try:
            return find()
        except (MedclsError, OSError) as error:
            if cell.name not in (runs := self.preview.problems.setdefault(str(error), [])):
                runs.append(cell.name)
            return None

    def _seconds(self, cell: Cell) -> float:
        recipe, family, backbone = cell.recipe, family_of(cell.recipe.head), None
        splits, scale = self._splits(recipe)
        if family.has_backbone:
            backbone = self._backbone(recipe.backbone or BACKBONES[splits.language])
        if self._extent(recipe.data, recipe.data.train) or (backbone and not backbone.weights):
            recipe = recipe.model_copy(update={key: {} for key in LABEL_MAPS})  # stand-ins know no labels
        plan = make_plan(recipe, splits, backbone)
        if family.uses_paddle:
            self.preview.device = pace(recipe.device, recipe.precision).device
            self.preview.may_stop_early |= bool(recipe.train.patience and splits.dev)
        return run_seconds(plan, sum(map(self._test_size, cell.tests.values())), scale)

    def _extent(self, data: DataSettings, own_file: Path | None) -> Extent | None:
        """That of the named set, if the run would have to download it."""
        if not data.name or data.dir or own_file:
            return None
        if (size := _once(self._known, data.name, partial(download_size, data.name))) is None:
            return None
        self.preview.downloads[data.name] = size
        return DATASETS[data.name].extent

    def _splits(self, recipe: Recipe) -> tuple[Splits, float]:
        def load() -> tuple[Splits, float]:
            extent = self._extent(recipe.data, recipe.data.train)
            return stand_in_splits(extent, recipe.data) if extent else (load_splits(recipe), 1.0)

        if (key := _data_key(recipe)) not in self._data:
            self._data.clear()
        return _once(self._data, key, load)

    def _test_size(self, data: DataSettings) -> int:
        def count() -> int:
            if extent := self._extent(data, data.test):
                return extent.test
            return len(read_labelled(test_paths(data)[0], read_options(data)))

        return _once(self._known, data.model_dump_json(exclude={"fraction", "shots"}), count)

    def _backbone(self, name: str) -> Backbone:
        def find() -> Backbone:
            if not (offer := on_offer(name)):
                return load_backbone(name)
            self.preview.downloads[name] = offer.size
            return stand_in_backbone(name, offer.settings)

        return _once(self._known, ("backbone", name), find)


def _once(known: dict[Hashable, Any], key: Hashable, find: Callable[[], Found]) -> Found:
    """A failure is remembered too, or each run would wait for a host that is blocked."""
    if key not in known:
        try:
            known[key] = find()
        except (MedclsError, OSError) as error:
            known[key] = error
    if isinstance(known[key], Exception):
        raise known[key]
    return known[key]


def _check_file(path: Path) -> Path:
    with open_bytes(path):  # which says what is wrong in the same words as a run
        return path
