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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path to fill, as a file or a folder; it becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise MedclsError(
            f"Could not write {path}: {error.strerror}. Nothing was replaced; make room and try again."
        ) from None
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
