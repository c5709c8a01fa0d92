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
NEWEST_PYTHON = {"onnxruntime": (3, 14)} | dict.fromkeys(("paddle", "paddlenlp", "numba", "py7zr"), (3, 12))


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
        newest, remedy = NEWEST_PYTHON.get(str(error.name)), IN_A_LIGHT_INSTALL
        if newest and sys.version_info[:2] > newest:
            version = "{}.{}".format(*newest)
            remedy = (
                f"medcls can install it only up to Python {version}. In a clone of medcls, make an "
                f"environment with `uv venv --seed --python {version}`, activate it, and run `pip install .`."
            )
        raise MedclsError(f"This needs {error.name}, which is not installed. {remedy}") from error
