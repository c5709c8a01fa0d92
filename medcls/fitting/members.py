"""What the probe and the prompt each scored. A run keeps it, so that ways of blending compare at no cost."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from medcls.errors import ZIP_DAMAGE, MedclsError
from medcls.files import atomic
from medcls.targets import Scores

PROMPT, PROBE = "prompt", "probe"
SPLITS = ("train", "dev", "reported")


class Member(NamedTuple):
    """Scores before calibration, each from a fit without that row; NaN where there was no such fit."""

    train: Scores  # out of fold
    dev: Scores  # of the dev rows, then the calibration rows
    reported: Scores
    seconds: float  # of its final fit
    fold_seconds: float = 0.0
    doubling: float = math.nan  # what its macro-F1 gains from half of the training rows to all of them


def save_members(members: Mapping[str, Member], labels: list[str], path: Path) -> None:
    arrays = {"labels": np.array(labels)}
    for name, member in members.items():
        arrays[f"{name}.seconds"] = np.array([member.seconds, member.fold_seconds])
        arrays[f"{name}.doubling"] = np.array(member.doubling)
        for split in SPLITS:
            arrays[f"{name}.{split}"], arrays[f"{name}.{split}.notes"] = getattr(member, split)
    with atomic(path) as scratch:
        np.savez_compressed(scratch, **arrays)


def load_members(path: Path) -> dict[str, Member]:
    try:
        with np.load(path) as saved:

            def member(name: str) -> Member:
                splits = (Scores(saved[f"{name}.{key}"], saved[f"{name}.{key}.notes"]) for key in SPLITS)
                doubling = float(saved.get(f"{name}.doubling", math.nan))  # version 0.4.0 had none
                return Member._make([*splits, *saved[f"{name}.seconds"].tolist(), doubling])

            return {name: member(name) for name in (PROMPT, PROBE) if f"{name}.train" in saved}
    except (*ZIP_DAMAGE, FileNotFoundError) as error:
        raise MedclsError(
            f"{path} is damaged ({error}). Delete the model beside it to train again."
        ) from None
