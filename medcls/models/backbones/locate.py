"""From a backbone's name to files on disk."""

import os
import re
from pathlib import Path

from medcls.download import fetch
from medcls.errors import MedclsError
from medcls.files import user_path
from medcls.models.backbones.builtin import BUILTINS, HUB_ALIASES
from medcls.models.backbones.folder import Checkpoint, read_folder

HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def locate(name: str) -> Checkpoint:
    """Find a folder, a PaddleNLP name or a Hugging Face id, downloading what is not yet cached."""
    path = user_path(name)
    if name and path.is_dir():
        return read_folder(path)
    if path.is_file():
        raise MedclsError(f"The backbone {name} is a file. Give its folder: backbone={path.parent}")
    if name in BUILTINS:
        return _from_paddlenlp(name)
    if not HUB_ID.fullmatch(name):
        raise MedclsError(f"The backbone {name!r} is not a folder, a PaddleNLP name or a Hugging Face id.")

    from medcls.models.backbones.hub import from_hub  # only this route needs huggingface_hub

    return from_hub(HUB_ALIASES.get(name, name), _remedy(name))


def _from_paddlenlp(name: str) -> Checkpoint:
    """Share PaddleNLP's cache, so that neither library downloads what the other has."""
    builtin = BUILTINS[name]
    folder = Path(os.environ.get("PPNLP_HOME") or Path.home() / ".paddlenlp") / "models" / name
    remedy = _remedy(name)
    vocabulary = fetch(builtin.vocabulary_url, folder / Path(builtin.vocabulary_url).name, remedy=remedy)
    weights = folder / Path(builtin.weights_url).name  # where older versions of PaddleNLP left them
    if not weights.is_file():
        weights = fetch(builtin.weights_url, folder / "model_state.pdparams", remedy=remedy)
    return Checkpoint(builtin.settings, vocabulary, weights, builtin.lower_case)


def _remedy(name: str) -> str:
    chinese = re.search(r"chinese|hfl/|[-_]zh\b", name, re.IGNORECASE)
    stand_in = "google-bert/bert-base-chinese" if chinese else "google-bert/bert-base-uncased"
    local = "Use a copy on disk with backbone=/path/to/folder"
    return f"{local}." if name == stand_in else f"{local}, or another model with backbone={stand_in}"
