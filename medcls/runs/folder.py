"""The run folder: one run owns it, and that run can always be taken up again."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from medcls.errors import MedclsError
from medcls.files import atomic, remove, writing
from medcls.training.interrupts import Diverged

IDENTITY, LOCK, DIVERGED, CHECKPOINTS = "run.json", ".lock", ".diverged", "checkpoints"


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=1) + "\n")


@contextmanager
def claim(folder: Path, identity: Mapping[str, Any]) -> Iterator[None]:
    """Hold `folder` for the run that `identity` describes. One with anything else in it is left alone."""
    _check_owner(folder, identity)  # before the lock file is made in it
    lock = FileLock(folder / LOCK)
    try:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
    except Timeout:
        raise MedclsError(
            f"Another process is running in {folder}. Wait for it, or choose another out=."
        ) from None
    try:
        if _check_owner(folder, identity):
            remove(folder / CHECKPOINTS)
        for leftover in (*folder.glob(".partial-*"), *folder.glob("tables/.partial-*"), folder / DIVERGED):
            remove(leftover)
        write_json(folder / IDENTITY, identity)
        yield
    except Diverged:
        (folder / DIVERGED).touch()
        raise
    finally:
        lock.release()


def _check_owner(folder: Path, identity: Mapping[str, Any]) -> bool:
    """Whether the folder is taken over from a failed run."""
    remedy = "Choose another folder with out=FOLDER, or delete this one."
    if not (folder / IDENTITY).is_file():
        if folder.is_file() or any(
            p.name != LOCK and not p.name.startswith(".partial-") for p in folder.glob("*")
        ):
            raise MedclsError(f"{folder} is in use, and not by a run. {remedy}")
        return False
    try:
        owner = _flat(json.loads((folder / IDENTITY).read_bytes()))
    except (ValueError, AttributeError):
        raise MedclsError(f"{folder / IDENTITY} is damaged. {remedy}") from None
    mine = _flat(identity)
    owner.setdefault("long_texts", mine.get("long_texts"))  # a folder from before there was that choice
    differing = [key for key in owner | mine if owner.get(key) != mine.get(key)]
    # A run gives way to its corrected command if it failed before it had anything to keep, or diverged.
    corrected = (folder / DIVERGED).exists() and all(key.startswith("train.") for key in differing)
    kept = ["model", "metrics.json", *([] if corrected else [CHECKPOINTS])]
    if differing and any((folder / name).exists() for name in kept):
        raise MedclsError(
            f"{folder} holds a different run (it differs in {', '.join(differing[:3])}). {remedy}"
        )
    return bool(differing)


def _flat(identity: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in identity.items():
        if isinstance(value, dict) and key != "label_words":
            flat |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            flat[key] = value
    return flat
