"""From a backbone's name to files on disk."""

import logging
import os
import re
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import TypeVar

from rapidfuzz.fuzz import ratio
from rapidfuzz.process import extractOne

from medcls.download import DownloadFailed, fetch, size_at
from medcls.errors import MedclsError
from medcls.files import user_path
from medcls.models.backbones.builtin import BUILTINS, HUB_ALIASES, ON_THE_HUB, OTHER_SOURCE
from medcls.models.backbones.folder import Checkpoint, Offer, read_folder

logger = logging.getLogger(__name__)

HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
Answer = TypeVar("Answer")


def locate(name: str) -> Checkpoint:
    """Find a folder, a PaddleNLP name or a Hugging Face id, downloading what is not yet cached."""
    return _find(name, partial(_from_source, cached_only=False))


def on_offer(name: str) -> Offer | None:
    """What `locate` would download, or None if the backbone is on disk. It fails as that would."""
    found = _find(name, _offer)
    return found if isinstance(found, Offer) else None


def _find(name: str, ask_host: Callable[[str], Answer | None]) -> Checkpoint | Answer:
    path = user_path(name)
    if name and path.is_dir():
        return read_folder(path)
    if path.is_file():
        raise MedclsError(f"The backbone {name} is a file. Give its folder: backbone={path.parent}")
    if not HUB_ID.fullmatch(name):
        raise MedclsError(f"The backbone {name!r} is not a folder, a PaddleNLP name or a Hugging Face id.")
    return _from_either_source(HUB_ALIASES.get(name, name), ask_host)


def _from_either_source(name: str, ask_host: Callable[[str], Answer | None]) -> Checkpoint | Answer:
    """Both caches come before either host, so that a blocked host is waited for only once."""
    names = [name, OTHER_SOURCE[name]] if name in OTHER_SOURCE else [name]
    failures: list[DownloadFailed] = []
    for cached_only, source in product((True, False), names):
        if failures:
            logger.info("%s could not be downloaded. Trying the same model as %s.", name, _described(source))
        try:
            checkpoint = _from_source(source, cached_only) if cached_only else ask_host(source)
        except DownloadFailed as failure:
            failures.append(failure)
            continue
        if checkpoint:
            if source != name:
                logger.info("Using %s, which is the same model as %s.", _described(source), name)
            return checkpoint
    raise MedclsError(_explanation(name, failures)) from failures[0]


def _from_source(name: str, cached_only: bool) -> Checkpoint | None:
    if name in BUILTINS:
        return _from_paddlenlp(name, cached_only)

    from medcls.models.backbones.hub import from_hub  # only this route needs huggingface_hub

    return from_hub(name, cached_only)


def _offer(name: str) -> Offer:
    if builtin := BUILTINS.get(name):
        return Offer(builtin.settings, size_at(builtin.vocabulary_url) + size_at(builtin.weights_url))

    from medcls.models.backbones.hub import hub_offer

    return hub_offer(name)


def _from_paddlenlp(name: str, cached_only: bool) -> Checkpoint | None:
    """Share PaddleNLP's cache, so that neither library downloads what the other has."""
    builtin = BUILTINS[name]
    folder = Path(os.environ.get("PPNLP_HOME") or Path.home() / ".paddlenlp") / "models" / name
    vocabulary = folder / Path(builtin.vocabulary_url).name
    weights = folder / Path(builtin.weights_url).name  # where older versions of PaddleNLP left them
    if not weights.is_file():
        weights = folder / "model_state.pdparams"
    if cached_only and not (vocabulary.is_file() and weights.is_file()):
        return None
    fetch(builtin.vocabulary_url, vocabulary)
    fetch(builtin.weights_url, weights)
    return Checkpoint(builtin.settings, vocabulary, weights, builtin.lower_case)


def _described(name: str) -> str:
    return f"PaddleNLP's {name}" if name in BUILTINS else f"Hugging Face's {name}"


def _explanation(name: str, failures: list[DownloadFailed]) -> str:
    """What failed, then remedies. None of them needs a host that has just failed."""
    lines = [failures[0].problem]
    on_disk = "Use a copy on disk with backbone=/path/to/folder"
    if name in OTHER_SOURCE:
        lines += [f"The same model was then tried as {_described(OTHER_SOURCE[name])}. {failures[1].problem}"]
        lines += [f"{on_disk}."]
    else:
        if name not in BUILTINS and (near := extractOne(name, list(BUILTINS), scorer=ratio, score_cutoff=85)):
            lines[0] += f" Did you mean {near[0]}?"
        chinese = re.search(r"chinese|hfl/|[-_]zh\b", name, re.IGNORECASE)
        bert = "bert-base-chinese" if chinese else "bert-base-uncased"
        stand_in = ON_THE_HUB[bert] if name in BUILTINS else bert
        lines += [f"{on_disk}, or another model, from another host, with backbone={stand_in}"]
    return "\n".join([*lines, *(failure.remedy for failure in failures if failure.remedy)])
