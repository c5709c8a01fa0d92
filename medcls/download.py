"""Downloading one file: whole and verified, or not at all.

pooch would not make this shorter. It cannot check a git blob id, words its failures for programmers and logs
them to stderr itself; and it unpacks with no limit on size, and no 7z.
"""

from pathlib import Path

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
    import requests

    with atomic(target) as scratch:
        try:
            fault = _download(url, scratch, target.name) or _mismatch(scratch, md5, git_blob)
        except requests.HTTPError as error:
            fault = f"the server answered {error.response.status_code}"
        except requests.Timeout:
            fault = "the server did not answer in time"
        except requests.exceptions.ChunkedEncodingError:
            fault = "the download was cut short"
        except requests.RequestException as error:
            fault = f"the connection failed ({type(error).__name__})"
        if fault:
            raise DownloadFailed(f"Could not download {url}: {fault}.", remedy)
    return target


def _download(url: str, path: Path, name: str) -> str | None:
    import requests

    # Uncompressed, so that Content-Length counts the bytes of the file itself.
    with requests.get(url, stream=True, timeout=TIMEOUT, headers={"Accept-Encoding": "identity"}) as response:
        response.raise_for_status()
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() else None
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
