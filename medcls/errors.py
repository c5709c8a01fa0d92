"""The exceptions that stand for a user's mistake."""

import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

# What reading a zip can raise, by where the damage lies. RuntimeError: a flag that asks for a password.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)
IN_A_LIGHT_INSTALL = (
    "An install from requirements.txt runs only `medcls predict` and `medcls serve`, with the export that it "
    "came with or with `roles`. For the rest, install medcls again without --no-deps: `pip install .` in a "
    "clone of it."
)
ON_A_NEW_PYTHON = (
    "The whole of medcls installs only on Python 3.10 to 3.12, because of Paddle and PaddleNLP. In a clone "
    "of medcls, make such an environment with `uv venv --seed --python 3.12`, activate it, and run "
    "`pip install .` without --no-deps."
)


class MedclsError(ValueError):
    """Something the user can put right. The message names the place, the cause and the remedy."""


class NoLabels(MedclsError):
    """A file that was to be learnt from has texts, but no label."""


class NoLabelColumn(MedclsError):
    """None of its columns is evidently the labels, though one may be."""


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    """An install from requirements.txt lacks all that only training needs. So does one on a new Python."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = ON_A_NEW_PYTHON if sys.version_info >= (3, 13) else IN_A_LIGHT_INSTALL
        raise MedclsError(f"This needs {error.name}, which is not installed. {remedy}") from error
