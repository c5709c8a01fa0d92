"""The records seen so far, on disk: memory stays flat, and a killed build loses only its last step."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from medcls.errors import MedclsError

_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS records (draw BLOB PRIMARY KEY, pmid TEXT, reason TEXT, body TEXT);
CREATE INDEX IF NOT EXISTS by_reason ON records (reason, draw);
CREATE TABLE IF NOT EXISTS steps (name TEXT PRIMARY KEY);
COMMIT;
"""


class Record(NamedTuple):
    pmid: str
    reason: str = ""  # why it cannot be used; empty when it can
    detail: str = ""
    title: str = ""
    sentences: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()


class Store:
    """One record a PMID, in an order drawn from the seed: any first part of it is a random sample."""

    def __init__(self, database: sqlite3.Connection, seed: int) -> None:
        self._database, self._seed = database, seed

    def has_done(self, step: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM steps WHERE name = ?", [step]).fetchone())

    def add(self, records: Iterable[Record], step: str | None = None) -> None:
        """Save all of them or none. A record replaces any earlier one with its PMID."""
        rows = ((self._draw(r.pmid), r.pmid, r.reason, json.dumps(r[2:])) for r in records)
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", rows)
            if step:
                self._database.execute("INSERT INTO steps VALUES (?)", [step])

    def count(self, reason: str) -> int:
        return self._database.execute("SELECT count(*) FROM records WHERE reason = ?", [reason]).fetchone()[0]

    def reasons(self) -> dict[str, int]:
        return dict(self._database.execute("SELECT reason, count(*) FROM records GROUP BY reason"))

    def first(self, reason: str, limit: int) -> list[str]:
        query = "SELECT pmid FROM records WHERE reason = ? ORDER BY draw LIMIT ?"
        return [pmid for (pmid,) in self._database.execute(query, [reason, limit])]

    def __iter__(self) -> Iterator[Record]:
        for pmid, reason, body in self._database.execute(
            "SELECT pmid, reason, body FROM records ORDER BY draw"
        ):
            detail, title, sentences, headings = json.loads(body)
            yield Record(pmid, reason, detail, title, tuple(sentences), tuple(headings))

    def _draw(self, pmid: str) -> bytes:
        # A hash, not a shuffle: the sample then depends neither on the source nor on the order of reading.
        return hashlib.sha256(f"{self._seed}:{pmid}".encode()).digest()[:16]


@contextmanager
def open_store(path: Path, seed: int) -> Iterator[Store]:
    """Open or resume the store, which no other process can use meanwhile."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_SCHEMA)
            yield Store(database, seed)
    except sqlite3.DatabaseError as error:
        if "locked" in str(error):
            raise MedclsError(f"Another process is building this corpus ({path}). Let it finish.") from None
        if isinstance(error, sqlite3.OperationalError):  # the store is sound, and hours may have gone into it
            raise MedclsError(
                f"Could not write {path}: {error}. Check the disk, make room, and repeat the command."
            ) from None
        raise MedclsError(f"{path} is damaged ({error}). Delete it, and repeat the command.") from None
