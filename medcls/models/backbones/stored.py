"""A tensor that is still in its file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Stored(NamedTuple):
    """The shape is known at once; `read` fetches the values, in the type they were saved in."""

    shape: tuple[int, ...]
    read: Callable[[], np.ndarray]
