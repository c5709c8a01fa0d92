"""The run folder: one run owns it, and that run can always be taken up again."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from medcls.errors import MedclsError
from medcls.files import atomic, remove

IDENTITY, LOCK = "run.json", ".lock"


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


@contextmanager
def claim(folder: Path, identity: Mapping[str, Any]) -> Iterator[None]:
    """Hold `folder` for the run that `identity` describes. One with anything else in it is left alone."""
    _check_owner(folder, identity)  # before the lock file is made in it
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise MedclsError(
            f"Another process is running in {folder}. Wait for it, or choose another out=."
        ) from None
    try:
        _check_owner(folder, identity)
        for leftover in folder.glob(".partial-*"):
            remove(leftover)
        write_json(folder / IDENTITY, identity)
        yield
    finally:
        lock.release()


def _check_owner(folder: Path, identity: Mapping[str, Any]) -> None:
    remedy = "Choose another folder with out=FOLDER, or delete this one."
    if not (folder / IDENTITY).is_file():
        if folder.is_file() or any(
            p.name != LOCK and not p.name.startswith(".partial-") for p in folder.glob("*")
        ):
            raise MedclsError(f"{folder} is in use, and not by a run. {remedy}")
        return
    try:
        owner = _flat(json.loads((folder / IDENTITY).read_bytes()))
    except (ValueError, AttributeError):
        raise MedclsError(f"{folder / IDENTITY} is damaged. {remedy}") from None
    mine = _flat(identity)
    differing = [key for key in owner | mine if owner.get(key) != mine.get(key)]
    # A run that failed before it had anything to keep gives way to its corrected command.
    if differing and any((folder / name).exists() for name in ("checkpoints", "model", "metrics.json")):
        raise MedclsError(
            f"{folder} holds a different run (it differs in {', '.join(differing[:3])}). {remedy}"
        )


def _flat(identity: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in identity.items():
        if isinstance(value, dict) and key != "label_words":
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            flat[key] = value
    return flat
