"""Writing files so that a kill, a power cut or a full disk never leaves half of one."""

import errno
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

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
            for written in (*scratch.rglob("*"), scratch) if scratch.is_dir() else (scratch,):
                _force_to_disk(written)
        except BaseException:
            remove(scratch)
            raise
        _put_in_place(scratch, path)
        _force_to_disk(path.parent)  # the new name must last before a caller deletes what it supersedes


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


def _put_in_place(finished: Path, path: Path) -> None:
    try:
        if finished.is_dir() and path.is_dir():
            path.rmdir()  # fails unless it is empty; Windows renames nothing onto a folder
        finished.replace(path)
    except OSError as error:
        # Under its scratch name, it would be swept away by the next job.
        with suppress(OSError):
            finished = finished.rename(path.with_name(f"finished-{os.getpid()}-{path.name}"))
        raise MedclsError(
            f"Could not write {path}: {error.strerror}. The result is kept as {finished}. "
            f"Close or move whatever is in the way, then rename it to {path.name}."
        ) from error


def _force_to_disk(path: Path) -> None:
    try:
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Other errors mean that it cannot be done: to a folder on Windows, or on some network drives.
        if error.errno in (*NO_ROOM, errno.EIO):
            raise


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
