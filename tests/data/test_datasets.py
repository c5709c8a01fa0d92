import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from zipfile import ZipFile

import pytest

from medcls.data import DATASETS, DataFiles, archives, locate
from medcls.data.datasets import Dataset, Download
from medcls.download import fetch
from medcls.errors import MedclsError

HELLO_BLOB = "ce013625030ba8dba906f756967f9e9ca394464a"  # git hash-object of "hello\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server of the bytes in `files`; it stops early on /short."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.files.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"") + (self.path == "/short")))
            self.end_headers()
            self.wfile.write(body or b"")

    monkeypatch.setenv("MEDCLS_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"/hello": b"hello\n", "/short": b"hel"}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_fetch_checks_a_git_blob_id(server, tmp_path):
    assert (
        fetch(f"{server.url}/hello", tmp_path / "a", remedy="", git_blob=HELLO_BLOB).read_text() == "hello\n"
    )


@pytest.mark.parametrize(
    ("path", "checksum", "cause"),
    [
        ("/gone", {}, "404"),
        ("/short", {}, "cut short"),
        ("/hello", {"md5": "0"}, "checksum"),
        ("/hello", {"git_blob": "0"}, "checksum"),
    ],
)
def test_a_failed_fetch_leaves_nothing(server, tmp_path, path, checksum, cause):
    with pytest.raises(MedclsError, match=f"{cause}.*\nDo this"):
        fetch(server.url + path, tmp_path / "a", remedy="Do this", **checksum)
    assert not list(tmp_path.iterdir())


def test_a_cblue_zip_is_unpacked_safely_and_cached(server, tmp_path, monkeypatch):
    members = ("T_train.json", "T_dev.json", "T_test.json")
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("../T_train.json", "outside")
        for member in members:
            archive.writestr(f"T/{member}", member)
    download = Download(f"{server.url}/T.zip", hashlib.md5(packed.getvalue()).hexdigest(), members=members)
    monkeypatch.setitem(DATASETS, "t", Dataset((download,), "T"))
    with pytest.raises(MedclsError, match=r"data\.dir="):
        locate("t", None)
    server.files["/T.zip"] = packed.getvalue()
    splits = locate("t", None)
    assert (splits.train.read_text(), splits.test.read_text(), splits.submission.read_text()) == members
    assert splits.dev is None
    assert list(tmp_path.rglob("T_train.json")) == [splits.train]
    server.files.clear()
    assert locate("t", None) == splits == locate(None, splits.train.parent)


def test_a_7z_archive_is_unpacked(server, monkeypatch):
    from py7zr import SevenZipFile

    with SevenZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("###1\n", "train.txt")
    server.files["/train.7z"] = packed.getvalue()
    monkeypatch.setitem(DATASETS, "t", Dataset((Download(f"{server.url}/train.7z", members=("train.txt",)),)))
    assert locate("t", None).train.read_text() == "###1\n"


def archive_of(path, members):
    from py7zr import SevenZipFile

    path.parent.mkdir()
    if path.suffix == ".zip":
        with ZipFile(path, "w") as archive:
            for name in members:
                archive.writestr(name, "text")
    else:
        with SevenZipFile(path, "w") as archive:
            for number, name in enumerate(members):
                archive.writestr("text", str(number))
                archive.header.files_info.files[-1]["filename"] = name  # writestr itself refuses `..`
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.7z"])
def test_paths_that_leave_an_archive_write_nothing(tmp_path, name):
    archive = archive_of(tmp_path / "in" / name, ["../train.txt", str(tmp_path / "train.txt")])
    with pytest.raises(MedclsError, match=r"does not hold train\.txt"):
        archives.unpack(archive, "train.txt", "")
    assert set(tmp_path.rglob("*")) == {archive.parent, archive}


@pytest.mark.parametrize("name", ["a.zip", "a.7z"])
def test_an_oversized_or_damaged_archive_writes_nothing(tmp_path, monkeypatch, name):
    archive = archive_of(tmp_path / "in" / name, ["train.txt"])
    monkeypatch.setattr(archives, "MAX_UNPACKED", 3)
    with pytest.raises(MedclsError, match="over the limit"):
        archives.unpack(archive, "train.txt", "")
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(MedclsError, match=r"is damaged\. Delete it"):
        archives.unpack(archive, "train.txt", "")
    assert list(archive.parent.iterdir()) == [archive]


def test_any_folder_of_splits_serves_an_abstract_set(tmp_path):
    train, test, titles = (tmp_path / name for name in ("train.txt", "test.jsonl", "titles.tsv"))
    for path in (train, test, titles):
        path.touch()
    assert (
        locate("pubmed_20k_os", tmp_path)
        == locate(None, tmp_path)
        == DataFiles(train, None, test, None, titles)
    )
    with pytest.raises(MedclsError, match=r"KUAKE-QIC_train\.json"):
        locate("kuake_qic", tmp_path)


@pytest.mark.parametrize(
    ("name", "remedy"), [("pubmed_20k_os", "medcls corpus"), ("qic", "kuake_qic"), (None, "data.train")]
)
def test_a_set_that_cannot_be_had_gives_the_remedy(name, remedy):
    with pytest.raises(MedclsError, match=remedy):
        locate(name, None)
