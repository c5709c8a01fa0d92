"""The run folder: one run owns it, and that run can always be taken up again."""

import json
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from medcls.errors import MedclsError
from medcls.files import atomic, checksum, remove, write_json, write_text, writing
from medcls.inference.manifest import CARD_FILE
from medcls.training.interrupts import Diverged

logger = logging.getLogger(__name__)

IDENTITY, LOCK, DIVERGED, CHECKPOINTS = "run.json", ".lock", ".diverged", "checkpoints"

# A run that is to replace the folder's is made in the first, which becomes the second as it moves in.
NEXT, MOVING = ".next", ".moving"
REVIEW, REVIEW_CHECKSUM, EDITED, ENCODED = "review.xlsx", ".review.sha256", "edited", "encoded"
# What a run writes, in the order in which one moves in. Anything else in its folder is the user's.
RUN_FILES = (
    *(CHECKPOINTS, DIVERGED, ENCODED, "recipe.yaml", "history.json", "members.npz", "groups.npy"),
    *("sample.jsonl", "predictions.jsonl", "report.html", CARD_FILE, "model", IDENTITY, "metrics.json"),
)


class OtherRun(MedclsError):
    """The folder belongs to a run with other settings or data."""


def note_review(folder: Path) -> None:
    write_text(folder / REVIEW_CHECKSUM, checksum(folder / REVIEW))


def keep_edited_review(folder: Path) -> None:
    """Copy a review.xlsx that someone has saved since it was written, as it may hold their only labels."""
    if _has_unkept_edits(folder):
        names = (folder / EDITED / f"review-{number}.xlsx" for number in count(1))
        with atomic(copy := next(name for name in names if not name.exists())) as scratch:
            shutil.copyfile(folder / REVIEW, scratch)
        logger.info("Your edited %s is kept as %s.", REVIEW, copy)


def _has_unkept_edits(folder: Path) -> bool:
    noted = folder / REVIEW_CHECKSUM
    known = (noted.is_file() and noted.read_text(), *map(checksum, (folder / EDITED).glob("*.xlsx")))
    return (folder / REVIEW).is_file() and checksum(folder / REVIEW) not in known


def check_not_replaced(folder: Path, inputs: Iterable[Path | None]) -> None:
    for path in filter(None, inputs):
        if any(path.resolve().is_relative_to((folder / name).resolve()) for name in RUN_FILES):
            raise MedclsError(
                f"--overwrite would replace {path}. Copy it out of {folder}, and train on the copy."
            )


def needs_replacing(folder: Path, identity: Mapping[str, Any]) -> bool:
    """Whether the folder holds a finished run, or one that `identity` cannot take up."""
    try:
        _check_owner(folder, identity)
    except OtherRun:
        return True
    return (folder / "metrics.json").exists() or (folder / NEXT).exists()


@contextmanager
def replacing(folder: Path, identity: Mapping[str, Any]) -> Iterator[None]:
    """Hold `folder / NEXT` for a run. If the block finishes, that run takes the place of the folder's."""
    with _locked(folder):
        try:
            _check_owner(folder / NEXT, identity)
        except OtherRun:  # an unfinished replacement, which is overwritten too
            remove(folder / NEXT)
        with claim(folder / NEXT, identity):
            yield
        for name in reversed(RUN_FILES):
            if name != IDENTITY:  # without it, this would no longer be known for a run's folder
                remove(folder / name)
        (folder / NEXT).rename(folder / MOVING)
        _move_in(folder)


def finish_replacing(folder: Path) -> None:
    """After a kill in the moment at which one run took the place of another."""
    if (folder / MOVING).is_dir():
        with _locked(folder):
            _move_in(folder)


def _move_in(folder: Path) -> None:
    """The sheet comes last, since a spreadsheet program may be holding the old one open."""
    last = [REVIEW, REVIEW_CHECKSUM]
    others = sorted({path.name for path in (folder / MOVING).iterdir()} - {*RUN_FILES, *last, LOCK})
    if (folder / MOVING / REVIEW).exists() and _has_unkept_edits(folder):  # the new one lacks them
        logger.warning(
            "%s was saved while the run was finishing, so it stays as you left it.", folder / REVIEW
        )
        last = []
    for name in (*RUN_FILES, *others, *last):
        if (finished := folder / MOVING / name).exists():
            try:
                finished.replace(folder / name)
            except OSError as error:
                raise MedclsError(
                    f"Could not write {folder / name}: {error.strerror}. Close it, and repeat the command."
                ) from None
    remove(folder / MOVING)


@contextmanager
def claim(folder: Path, identity: Mapping[str, Any]) -> Iterator[None]:
    """Hold `folder` for the run that `identity` describes. One with anything else in it is left alone."""
    _check_owner(folder, identity)  # before the lock file is made in it
    with _locked(folder):
        if _check_owner(folder, identity):
            remove(folder / CHECKPOINTS)
        for leftover in (*folder.glob(".partial-*"), *folder.glob("tables/.partial-*"), folder / DIVERGED):
            remove(leftover)
        write_json(folder / IDENTITY, identity)
        try:
            yield
        except Diverged:
            (folder / DIVERGED).touch()
            raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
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
        yield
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
        raise OtherRun(
            f"{folder} holds a different run (it differs in {', '.join(differing[:3])}). "
            "Choose another folder with out=FOLDER."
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
