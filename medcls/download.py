"""Downloading one file: whole and verified, or not at all.

pooch would not make this shorter. It cannot check a git blob id, words its failures for programmers and logs
them to stderr itself; and it unpacks with no limit on size, and no 7z.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.files import atomic, checksum
from medcls.progress import progress

TIMEOUT = (5, 20)  # seconds to connect, and to wait for the next bytes
CHUNK = 1 << 16


class DownloadFailed(MedclsError):
    """In two parts, so that a caller with another source to try can word its own message."""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, remedy)
        self.problem, self.remedy = problem, remedy

    def __str__(self) -> str:
        return f"{self.problem}\n{self.remedy}".rstrip()


def fetch(
    url: str, target: Path, *, remedy: str = "", md5: str | None = None, git_blob: str | None = None
) -> Path:
    """Download `url` to `target` unless it is there. `remedy` ends the message when that fails."""
    if target.exists():
        return target
    with atomic(target) as scratch, _explained(url, remedy):
        if fault := _download(url, scratch, target.name) or _mismatch(scratch, md5, git_blob):
            raise _failure(url, fault, remedy)
    return target


def size_at(url: str, remedy: str = "") -> int:
    """The bytes that `fetch` would download, or 0 if the server does not say. It fails as that would."""
    with _explained(url, remedy), _request("HEAD", url) as response:
        return _size(response) or 0


def _failure(url: str, fault: str, remedy: str) -> DownloadFailed:
    return DownloadFailed(f"Could not download {url}: {fault}.", remedy)


@contextmanager
def _explained(url: str, remedy: str) -> Iterator[None]:
    import requests

    try:
        yield
    except requests.HTTPError as error:
        raise _failure(url, f"the server answered {error.response.status_code}", remedy) from None
    except requests.Timeout:
        raise _failure(url, "the server did not answer in time", remedy) from None
    except requests.exceptions.ChunkedEncodingError:
        raise _failure(url, "the download was cut short", remedy) from None
    except requests.RequestException as error:
        raise _failure(url, f"the connection failed ({type(error).__name__})", remedy) from None


@contextmanager
def _request(method: str, url: str) -> Iterator[Any]:
    import requests

    headers = {"Accept-Encoding": "identity"}  # so that Content-Length counts the bytes of the file itself
    with requests.request(method, url, stream=True, timeout=TIMEOUT, headers=headers) as response:
        response.raise_for_status()
        yield response


def _size(response: Any) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def _download(url: str, path: Path, name: str) -> str | None:
    with _request("GET", url) as response:
        size = _size(response)
        with path.open("wb") as file, progress(f"Downloading {name}", size) as update:
            for chunk in response.iter_content(CHUNK):
                file.write(chunk)
                update(file.tell(), f"{file.tell() / 1e6:.1f} MB")
        return "the download was cut short" if size and response.raw.tell() < size else None


def _mismatch(path: Path, md5: str | None, git_blob: str | None) -> str | None:
    blob_header = b"blob %d\0" % path.stat().st_size
    for expected, algorithm, header in ((md5, "md5", b""), (git_blob, "sha1", blob_header)):
        if expected and (found := checksum(path, algorithm, header)) != expected:
            return f"its checksum is {found}, not {expected}"
    return None
