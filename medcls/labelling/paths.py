"""Which files a labelling job reads, and where it writes."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from medcls.data.formats import BY_SUFFIX
from medcls.data.writing import RIS_SUFFIX, SUFFIXES
from medcls.errors import MedclsError

logger = logging.getLogger(__name__)

PAGES = (".html", ".htm")
READABLE, WRITABLE = (*BY_SUFFIX, ".txt"), (*SUFFIXES, *PAGES)
LEDGER = ".medcls"
NOT_DATA = (".", "~$", "__MACOSX")  # hidden files, Excel's locks, and what a Mac adds to a zip file


@dataclass(frozen=True)
class Paths:
    inputs: list[Path]
    out: Path | None  # None is stdout
    outputs: dict[Path, Path]  # by input, when `out` is a folder

    @property
    def is_ris(self) -> bool:
        output = next(iter(self.outputs.values()), self.out)
        return output is not None and output.suffix.lower() == RIS_SUFFIX


def plan_paths(given: Sequence[Path], out: Path | None, format_: str | None) -> Paths:
    """Catches the mistakes that should not wait for a model to load, or for the first file to finish."""
    for path in given:
        if not path.exists():
            raise MedclsError(f"{path} does not exist.")
        if out and out.exists() and out.samefile(path):
            raise MedclsError(f"{out} is also an input. Write somewhere else.")
    suffix = _folder_suffix(out, format_)
    found: dict[Path, Path] = {}  # a file that is reached twice is labelled once
    for path in given:
        for file in _files_in(path, out) if path.is_dir() else [path]:
            found.setdefault(file.resolve(), file)
    inputs = list(found.values())
    if not (out and suffix):
        return Paths(inputs, out, {})

    # An output repeats its input's whole name, and its path below the folder that all inputs share.
    root = os.path.commonpath([(path if path.is_dir() else path.parent).resolve() for path in given])
    outputs = {file: out / file.parent.resolve().relative_to(root) / (file.name + suffix) for file in inputs}
    folders = {path.resolve() for path in given if path.is_dir()} - set(out.resolve().parents)
    for output in outputs.values():
        if (place := output.resolve()) in found or folders.intersection(place.parents):
            raise MedclsError(f"{output} would be written among the inputs. Write to another folder.")
    return Paths(inputs, out, outputs)


def _folder_suffix(out: Path | None, format_: str | None) -> str | None:
    """The suffix of each output, if `out` stands for a folder."""
    suffix = f".{(format_ or 'jsonl').lower().lstrip('.')}"
    if suffix not in WRITABLE:
        raise MedclsError(f"--format is one of {', '.join(s[1:] for s in WRITABLE)}, not {format_}.")
    if out is None:
        if suffix != ".jsonl":
            raise MedclsError(f"Only JSON Lines go to stdout. For {format_}, add -o FOLDER.")
        return None
    if out.is_dir():
        return suffix
    if out.suffix.lower() in WRITABLE:
        if format_ and out.suffix.lower() != suffix:
            raise MedclsError(f"{out} is not a {format_} file. Leave out --format, or name a folder.")
        return None
    if out.exists() or (out.suffix and not format_):
        raise MedclsError(
            f"Cannot write {out}. Name a file that ends in one of {', '.join(WRITABLE)}, or a folder."
        )
    return suffix


def _files_in(folder: Path, out: Path | None) -> list[Path]:
    """In order of name, at any depth."""
    own, passed_over = out and out.resolve(), []

    def walk(parent: Path) -> Iterator[Path]:
        for path in sorted(parent.iterdir()):
            if path.name.startswith(NOT_DATA) or path.resolve() == own:
                continue
            if not path.is_dir() and path.name.lower().removesuffix(".gz").endswith(READABLE):
                yield path
            elif path.is_dir() and not path.is_symlink() and not (path / LEDGER).is_dir():
                yield from walk(path)
            else:
                passed_over.append(str(path.relative_to(folder)))

    if not (files := list(walk(folder))):
        raise MedclsError(f"{folder} has no file that ends in one of {', '.join(READABLE)}.")
    if passed_over:
        logger.warning(
            "%s: left out %d of another type, linked folders or earlier output (%s). Name one to label it.",
            folder,
            len(passed_over),
            ", ".join(passed_over[:5]) + ", ..." * (len(passed_over) > 5),
        )
    return files
