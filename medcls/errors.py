"""The exceptions that stand for a user's mistake."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

# What reading a zip can raise, by where the damage lies. RuntimeError: a flag that asks for a password.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class MedclsError(ValueError):
    """Something the user can put right. The message names the place, the cause and the remedy."""


class NoLabels(MedclsError):
    """A file that was to be learnt from has texts, but no label."""


class NoLabelColumn(MedclsError):
    """None of its columns is evidently the labels, though one may be."""


@contextmanager
def naming_what_to_install() -> Iterator[None]:
    """An install from requirements.txt lacks all that only training needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MedclsError(
            f"This needs {error.name}, which is not installed. An install from requirements.txt runs only "
            "`medcls predict` and `medcls serve`, with the export that it came with or with `roles`. For the "
            "rest, install medcls again without --no-deps: `pip install .` in a clone of it."
        ) from error
