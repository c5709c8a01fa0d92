"""Opening a file, gzipped or not, so that whatever goes wrong while reading it is a clear message."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from medcls.data.options import option
from medcls.errors import MedclsError

MAX_RECORD = 10_000_000  # characters in a line, a cell or a paragraph
MAX_UNPACKED = 1 << 30  # bytes in a workbook, or in a file from a data set's archive
MAX_EXPANSION = 500  # real data packs 3 to 30 times, and one row repeated about 350 times
SMALL = 1 << 24  # bytes that may be unpacked whatever the expansion
HEAD = 1 << 16  # bytes that can be looked at without being consumed


class _Counted:
    """A file that knows how much has been read from it, as a pipe does not."""

    def __init__(self, file: io.BufferedReader) -> None:
        self.file, self.seek, self.count = file, file.seek, 0

    def read(self, size: int = -1) -> bytes:
        data = self.file.read(size)
        self.count += len(data)
        return data


class _BoundedGzip(gzip.GzipFile):
    def __init__(self, file: io.BufferedReader, path: Path) -> None:
        self.packed, self.path = _Counted(file), path
        super().__init__(fileobj=self.packed, mode="rb")

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        check_expansion(self.packed.count, self.tell(), str(self.path))
        return data

    def readinto(self, buffer: Any) -> int:
        """Through `read`, which Python 3.15's own does not call."""
        return io.BufferedIOBase.readinto(self, buffer)


def check_expansion(packed: int, unpacked: int, name: str) -> None:
    if unpacked > max(SMALL, MAX_EXPANSION * packed):
        raise MedclsError(
            f"{name} unpacks to over the limit of {MAX_EXPANSION} times its size. "
            "If it is real data, unpack it or save it as CSV."
        )


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open `path` once, so that a pipe works too; faults met inside the block name the file."""
    try:
        file: io.BufferedReader = io.BufferedReader(io.FileIO(path), HEAD)
    except (OSError, ValueError) as error:  # the second for a NUL in the path
        cause = getattr(error, "strerror", error)
        raise MedclsError(f"{path}: {cause}. Give the path of a readable file.") from None
    with file:
        try:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            if zipped:
                yield io.BufferedReader(_BoundedGzip(file, path), HEAD)
            else:
                yield file
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise MedclsError(f"{path}: the gzip file is cut short or damaged. Fetch it again.") from None
        except UnicodeError as error:
            raise wrong_encoding(path, getattr(error, "encoding", "the given encoding")) from None


def wrong_encoding(path: Path, encoding: str) -> MedclsError:
    return MedclsError(
        f"{path} is not text in {encoding}. Name its encoding with {option('encoding')}: "
        "gbk for Chinese Excel, cp1252 for Western Excel, utf-16 for 'Unicode text'."
    )


def codec(encoding: str | None) -> str:
    """Python's name for `encoding`; UTF-8 may start with a byte-order mark."""
    try:
        name = codecs.lookup(encoding or "utf-8").name
        "a".encode(name)  # refuses codecs that are not for text, such as hex
    except (LookupError, ValueError):
        raise MedclsError(f"Unknown encoding {encoding!r}. Try utf-8, gbk, cp1252 or utf-16.") from None
    return "utf-8-sig" if name == "utf-8" else name


def read_lines(text: TextIO, name: str) -> Iterator[str]:
    """The lines of `text`, refusing an endless one before it fills memory."""
    number = 0
    while line := text.readline(MAX_RECORD + 1):
        number += 1
        if len(line) > MAX_RECORD:
            raise too_long(f"{name}, line {number}")
        # Files joined with `cat` have a byte-order mark at each seam; fixed-width exports pad with NULs.
        yield line.lstrip("\ufeff").replace("\0", "")


def too_long(origin: str) -> MedclsError:
    return MedclsError(f"{origin}: the record is over the limit of {MAX_RECORD:,} characters. Split it.")
