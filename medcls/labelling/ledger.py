"""What a labelling job remembers in order to resume: answers and checksums, never the text.

With `--explain`, the answers do hold the words that moved them.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.files import atomic, checksum, remove

logger = logging.getLogger(__name__)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:32]


class Journal:
    """One input's answers: a line that says whose they are, then a line a chunk."""

    def __init__(self, path: Path, key: str, source: Path) -> None:
        self.path, self.heading = path, f"{key}\n".encode()
        path.touch()
        with path.open("r+b") as file:
            if (heading := file.readline()) != self.heading:
                if heading:
                    logger.info("%s, the model or an option has changed: starting it again.", source)
                file.seek(0)
                file.truncate()
                file.write(self.heading)
        self.position: int | None = len(self.heading)

    def recall(self, chunk: str) -> Any:
        """The next answer, if it is for this chunk's digest. From the first that is not, all are dropped."""
        if self.position is None:
            return None
        with self.path.open("r+b") as file:
            file.seek(self.position)
            with suppress(ValueError):  # the end, or a line that a kill cut short
                name, answer = json.loads(line := file.readline())
                if name == chunk and line.endswith(b"\n"):
                    self.position += len(line)
                    return answer
            file.truncate(self.position)
        self.position = None
        return None

    def add(self, chunk: str, answer: Any) -> None:
        with self.path.open("ab") as file:
            file.write(json.dumps([chunk, answer], ensure_ascii=False).encode() + b"\n")


class Ledger:
    """A hidden folder with a journal for each unfinished input and a receipt for each output."""

    def __init__(self, folder: Path, settings: str) -> None:
        """`settings` is a digest of the model and the options."""
        self.folder, self.settings = folder, settings
        self._keys: dict[Path, str] = {}

    def key(self, source: Path) -> str:
        """Changes with anything that could change the answers. A pipe is never the same twice."""
        if source not in self._keys:
            content = checksum(source) if source.is_file() else os.urandom(16).hex()
            self._keys[source] = digest(self.settings, content)
        return self._keys[source]

    def journal(self, source: Path) -> Journal:
        return Journal(self._journal_path(source), self.key(source), source)

    def forget(self, source: Path) -> None:
        remove(self._journal_path(source))

    def draft(self, output: Path) -> Path:
        """Where to write `output` until it is whole."""
        return self.folder / f"draft{output.suffix}"

    def publish(self, output: Path, key: str) -> None:
        """The receipt comes first, so that no kill leaves an output that the job cannot recognise."""
        with atomic(self._receipt_path(output)) as scratch:
            scratch.write_text(_receipt(self.draft(output), key))
        output.parent.mkdir(parents=True, exist_ok=True)
        self.draft(output).replace(output)

    def wrote(self, output: Path, key: str) -> bool:
        """Whether `output` is still as it was published under `key`."""
        path = self._receipt_path(output)
        return path.exists() and path.read_text() == _receipt(output, key)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # Windows keeps the lock's file while it is held

    def _journal_path(self, source: Path) -> Path:
        return self.folder / f"{digest(source.resolve())}.journal"

    def _receipt_path(self, output: Path) -> Path:
        return self.folder / f"{digest(output.relative_to(self.folder.parent))}.receipt"


def _receipt(file: Path, key: str) -> str:
    return digest(key, checksum(file))


@contextmanager
def open_ledger(folder: Path, out: Path, settings: str) -> Iterator[Ledger]:
    """Hold `out` for this job alone."""
    from filelock import FileLock, Timeout

    def sweep() -> None:
        for leftover in (*folder.glob(".partial-*"), *folder.glob("draft.*")):
            remove(leftover)

    folder.mkdir(parents=True, exist_ok=True)
    lock, ledger = FileLock(folder / "lock"), Ledger(folder, settings)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise MedclsError(f"Another job is writing {out}. Wait for it, or write somewhere else.") from None
    try:
        sweep()
        yield ledger
    finally:
        sweep()
        if not any(folder.glob("*.receipt")) and not any(map(_has_answers, folder.glob("*.journal"))):
            ledger.clear()
        lock.release()


def _has_answers(journal: Path) -> bool:
    with journal.open("rb") as file:
        return bool(file.readline() and file.read(1))
