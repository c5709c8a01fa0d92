"""A paper's figures, by their place in the grid."""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.study.axes import SEED, Axis, Level
from medcls.study.file import PaperSection


class Paper:
    def __init__(self, section: PaperSection, axes: Mapping[str, Axis], path: Path) -> None:
        """`axes` are the file's, before any override."""
        self.source, self.test_sizes = section.source, section.test_sizes
        self._axes = {name: [level.name for level in axes[name].levels] for name in axes if name != SEED}

        def read(key: str, leaf: Callable[[Any], Any]) -> dict[tuple[str, ...], Any]:
            try:
                return {place: leaf(value) for place, value in self._leaves(getattr(section, key), ())}
            except (ValueError, TypeError, AttributeError):
                raise MedclsError(
                    f"{path}: paper.{key} should nest numbers by {', then '.join(self._axes)}, each by "
                    "the names of its levels or as a list with an entry for every level."
                ) from None

        self._scores = read("scores", _numbers)
        self._classes = read("classes", lambda rows: {name: _triple(row) for name, row in rows.items()})

    def scores(self, place: Mapping[str, Level]) -> list[float]:
        """One figure, or one for each of the paper's seeds; none if it did not run this."""
        return self._scores.get(tuple(place[name].name for name in self._axes), [])

    def classes(self, place: Mapping[str, Level]) -> dict[str, list[float]]:
        """Precision, recall and F1 by label."""
        return self._classes.get(tuple(place[name].name for name in self._axes), {})

    def _leaves(self, tree: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
        if tree is None:
            return
        if len(place) == len(self._axes):
            yield place, tree
            return
        names = list(self._axes.values())[len(place)]
        for name, branch in zip(names, tree, strict=True) if isinstance(tree, list) else tree.items():
            if name not in names:
                raise ValueError(name)
            yield from self._leaves(branch, (*place, name))


def _numbers(value: Any) -> list[float]:
    numbers = [float(item) for item in (value if isinstance(value, list) else [value])]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(value)
    return numbers


def _triple(value: Any) -> list[float]:
    precision, recall, f1 = _numbers(value)
    return [precision, recall, f1]
