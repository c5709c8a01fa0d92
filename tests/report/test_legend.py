from itertools import combinations
from math import dist

from medcls.report.legend import ROLE_COLOURS, Palette


def test_no_two_labels_share_a_colour():
    palette, labels = Palette(), [*map(str, range(500)), *ROLE_COLOURS, "Methods"]
    assert len({palette[label] for label in labels}) == len(labels)
    assert palette["METHODS"] == ROLE_COLOURS["METHODS"]


def test_the_colours_of_44_labels_are_far_apart():
    palette = Palette()
    colours = [bytes.fromhex(palette[str(label)][1:]) for label in range(44)]
    assert min(dist(*pair) for pair in combinations(colours, 2)) > 40
