"""Which files of a folder make up a checkpoint."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from medcls.errors import MedclsError
from medcls.models.backbones.builtin import BUILTINS
from medcls.models.backbones.config import Architecture, read_json, read_settings

# Each in order of preference.
CONFIGS = ("config.json", "model_config.json")
VOCABULARIES = ("vocab.txt", "tokenizer.json", "vocab.json")  # the last does not say how to split a text
WEIGHTS = tuple(
    name + suffix
    for name in ("model.safetensors", "model_state.pdparams", "pytorch_model.bin")
    for suffix in ("", ".index.json")
)


class Checkpoint(NamedTuple):
    """A model on disk. `weights` is a file of tensors or an index of such files."""

    settings: Architecture
    vocabulary: Path
    weights: Path
    lower_case: bool | None = None  # None leaves it to the tokenizer's own files


class Offer(NamedTuple):
    """A model that a host has, and that is not on disk."""

    settings: Architecture
    size: int  # bytes, or 0 if the host does not say


def choose(wanted: Iterable[str], present: Container[str], place: str | Path) -> str:
    """The first of the `wanted` file names that is present."""
    for name in wanted:
        if name in present:
            return name
    names = ", ".join(name for name in wanted if not name.endswith(".index.json"))
    raise MedclsError(
        f"{place} holds none of {names}. A backbone needs a configuration, a vocabulary and weights."
    )


def shards(weights: Path) -> list[Path]:
    """The files that hold the tensors: those that an index lists, or else `weights` itself."""
    if weights.suffix != ".json":
        return [weights]
    names = sorted({str(name) for name in read_json(weights).get("weight_map", {}).values()})
    if any(Path(name).name != name for name in names):
        raise MedclsError(f"{weights} lists files outside its folder. Copy or download it again.")
    return [weights.with_name(name) for name in names]


def read_folder(folder: Path) -> Checkpoint:
    """Find the checkpoint that PaddleNLP or Transformers saved in `folder`."""
    present = {path.name for path in folder.iterdir() if path.is_file()}
    if present.isdisjoint(CONFIGS) or present.isdisjoint(WEIGHTS):
        # A built-in model needs no configuration. Fetched by hand or cached by an older PaddleNLP, its
        # weights file names it; copied from a newer one's cache, its folder does.
        for name, builtin in BUILTINS.items():
            weights = Path(builtin.weights_url).name
            if weights in present or Path(name).name == folder.resolve().name:
                return Checkpoint(
                    builtin.settings,
                    folder / choose([Path(builtin.vocabulary_url).name, "vocab.txt"], present, folder),
                    folder / choose([weights, "model_state.pdparams"], present, folder),
                    builtin.lower_case,
                )
    return Checkpoint(
        read_settings(folder / choose(CONFIGS, present, folder)),
        folder / choose(VOCABULARIES, present, folder),
        folder / choose(WEIGHTS, present, folder),
    )
