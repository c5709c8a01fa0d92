"""The colour of each label, and the order in which a legend lists the roles of sentences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np

# Okabe and Ito's palette, and Paul Tol's "muted" one: both are made for colour-blind readers.
ROLE_COLOURS = {
    "BACKGROUND": "#999999",
    "OBJECTIVE": "#e69f00",
    "METHODS": "#0072b2",
    "RESULTS": "#009e73",
    "CONCLUSIONS": "#cc79a7",
}
OTHER_COLOURS = ("#332288", "#ddcc77", "#44aa99", "#cc6677", "#88ccee", "#117733", "#882255", "#999933")
LEVELS = range(24, 232, 8)  # of red, green and blue: nothing as dark as the text or as pale as the page
SENSITIVITY = (2, 4, 3)  # of the eye to each of the three, roughly

# Where the roles of PubMed RCT and of PIBOSO stand in an abstract, from 0 at its start to 1 at its end.
USUAL_PLACES = {
    "BACKGROUND": 0.05,
    "OBJECTIVE": 0.15,
    "STUDY DESIGN": 0.25,
    "POPULATION": 0.3,
    "INTERVENTION": 0.35,
    "METHODS": 0.4,
    "OUTCOME": 0.65,
    "RESULTS": 0.7,
    "CONCLUSIONS": 0.95,
    "OTHER": 1.0,
}


def distinct_colours(first: Sequence[str], reserved: Iterable[str] = ()) -> Iterator[str]:
    """`first`, and then each time the colour that is least like all those given or `reserved`."""
    yield from first
    choices = np.array(list(product(LEVELS, repeat=3)))

    def distances(colour: str) -> np.ndarray:
        return (choices - list(bytes.fromhex(colour[1:]))) ** 2 @ SENSITIVITY

    nearest = np.min([distances(colour) for colour in (*first, *reserved)], axis=0)
    while True:
        yield (colour := f"#{bytes(choices[nearest.argmax()].tolist()).hex()}")
        nearest = np.minimum(nearest, distances(colour))


class Palette(dict[str, str]):
    """Each label's own colour: its role's, or the next spare one when it is first asked for."""

    def __init__(self) -> None:
        self._roles = dict(ROLE_COLOURS)  # each is given once, since `Methods` and `METHODS` are two labels
        self._spare = distinct_colours(OTHER_COLOURS, ROLE_COLOURS.values())

    def __missing__(self, label: str) -> str:
        return self.setdefault(label, self._roles.pop(label.upper(), "") or next(self._spare))


def reading_order(roles: Iterable[str], places: Mapping[str, float]) -> list[str]:
    """A role with no usual place goes by its place in `places`, or else last."""
    return sorted(roles, key=lambda role: USUAL_PLACES.get(role.upper(), places.get(role, 1.0)))
