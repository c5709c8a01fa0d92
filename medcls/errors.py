"""The exception that stands for a user's mistake."""

import zipfile
import zlib

# What reading a zip can raise, by where the damage lies. RuntimeError: a flag that asks for a password.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError)


class MedclsError(ValueError):
    """Something the user can put right. The message names the place, the cause and the remedy."""


class NoLabels(MedclsError):
    """A file that was to be learnt from has texts, but no label."""


class NoLabelColumn(MedclsError):
    """None of its columns is evidently the labels, though one may be."""
