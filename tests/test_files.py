import errno
import os
import re
from pathlib import Path

import pytest

from medcls.errors import MedclsError
from medcls.files import DiskFull, atomic


@pytest.fixture
def windows(monkeypatch):
    """Nothing is renamed onto a folder, or onto a file in the returned set, which a program holds open."""
    held_open, replace = set(), Path.replace

    def strict(source, target):
        if target.is_dir() or target in held_open:
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", strict)
    return held_open


def write_folder(path):
    with atomic(path) as scratch:
        (scratch / "inner").mkdir(parents=True)
        (scratch / "inner" / "weights").write_text("new")


def kept(refusal):
    return Path(re.search(r"kept as (.*?)\. Close", str(refusal.value))[1])


def test_a_folder_takes_the_place_of_an_empty_one(tmp_path, windows):
    (out := tmp_path / "model").mkdir()
    write_folder(out)
    assert (out / "inner" / "weights").read_text() == "new"
    assert list(tmp_path.iterdir()) == [out]


def test_a_folder_that_filled_meanwhile_is_kept_and_so_is_the_result(tmp_path):
    (out := tmp_path / "model").mkdir()
    (out / "notes").write_text("mine")
    with pytest.raises(MedclsError) as refusal:
        write_folder(out)
    assert (out / "notes").read_text() == "mine"
    assert (kept(refusal) / "inner" / "weights").read_text() == "new"


def test_a_result_that_cannot_replace_an_open_file_is_kept_in_sight(tmp_path, windows):
    (out := tmp_path / "labelled.xlsx").write_text("old")
    windows.add(out)
    with pytest.raises(MedclsError, match="Access is denied") as refusal, atomic(out) as scratch:
        scratch.write_text("new")
    assert (out.read_text(), kept(refusal).read_text()) == ("old", "new")
    assert kept(refusal).match("finished-*-labelled.xlsx")


def test_a_result_that_cannot_be_renamed_at_all_stays_where_it_is(tmp_path, windows, monkeypatch):
    monkeypatch.setattr(Path, "rename", lambda source, _: source.replace(tmp_path))
    windows.add(out := tmp_path / "a.csv")
    with pytest.raises(MedclsError) as refusal, atomic(out) as scratch:
        scratch.write_text("new")
    assert kept(refusal).read_text() == "new"


def test_everything_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch):
    out, forced = tmp_path / "model", {}
    monkeypatch.setattr(os, "fsync", lambda file: forced.update({os.fstat(file).st_ino: out.exists()}))
    write_folder(out)
    before = {path.stat().st_ino: False for path in (out, *out.rglob("*"))}
    assert forced == before | {tmp_path.stat().st_ino: True}


def fail_to_force(monkeypatch, code):
    def fail(_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fail)


def test_a_drive_that_cannot_be_forced_is_still_written(tmp_path, monkeypatch):
    fail_to_force(monkeypatch, errno.EINVAL)
    write_folder(tmp_path / "model")
    assert (tmp_path / "model" / "inner" / "weights").read_text() == "new"


def test_a_disk_that_turns_out_to_be_full_replaces_nothing(tmp_path, monkeypatch):
    fail_to_force(monkeypatch, errno.ENOSPC)
    (out := tmp_path / "a.csv").write_text("old")
    with pytest.raises(DiskFull), atomic(out) as scratch:
        scratch.write_text("new")
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "old"
