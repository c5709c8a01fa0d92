"""Writing files so that a kill or a full disk never leaves half of one."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medcls.errors import MedclsError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFull(MedclsError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"Could not write {self.path}: {self.cause}. Nothing was replaced; make room and try again."


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a full disk under the name that the user knows, whichever scratch file met it."""
    try:
        yield
    except DiskFull as error:
        raise DiskFull(path, error.cause) from None
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise DiskFull(path, os.strerror(error.errno)) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to fill, as a file or a folder; it becomes `path` only if the block succeeds."""
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            remove(scratch)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def user_path(path: str | Path) -> Path:
    """`path` with a leading `~` written out."""
    try:
        return Path(path).expanduser()
    except (RuntimeError, ValueError):
        raise MedclsError(
            f"{path}: the ~ names no user's home folder. Write ~/..., or the full path."
        ) from None


def checksum(path: Path, algorithm: str = "sha256", header: bytes = b"") -> str:
    digest = hashlib.new(algorithm, header, usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def cache_dir() -> Path:
    """Where downloads are kept: `$MEDCLS_HOME`, or `~/.cache/medcls`."""
    return Path(os.environ.get("MEDCLS_HOME") or Path.home() / ".cache" / "medcls")
