"""Opens a saved model. Only JSON, tensors and graphs of arithmetic are read: no code in the folder runs."""

import logging
from pathlib import Path

from medcls.data.seen import Seen
from medcls.errors import MedclsError, naming_what_to_install
from medcls.families import family
from medcls.files import checksum
from medcls.inference import Manifest, Model
from medcls.inference.manifest import CARD_FILE, FILE_NAME, REQUIREMENTS_FILE
from medcls.inference.model import SEEN_FILE
from medcls.recipe import HEADS

logger = logging.getLogger(__name__)

ROLES = Path(__file__).parents[1] / "roles"  # the model that ships in the package
SAMPLE_FILE = "sample.jsonl"  # of the training texts, in a run folder
PROBE_FOLDER = "checkpoints/probe"  # in a run folder: the model, until the run has finished
GROUPS_FILE = "groups.npy"  # beside the model and not in it, since a record number can be guessed


def model_folder(path: Path) -> Path:
    """`path` is a run folder, the model folder inside one, an export, or the name `roles`."""
    places = (path, path / "model", path / PROBE_FOLDER)
    if (folder := next((place for place in places if (place / FILE_NAME).is_file()), None)) is None:
        if (path / "metrics.json").is_file():
            raise MedclsError(f"{path} has kept no model. A study keeps them only with --keep-models.")
        if (path / "recipe.yaml").is_file():
            raise MedclsError(
                f"The run in {path} has not finished. Repeat its `medcls run` command to resume it."
            )
        if path == Path(ROLES.name):  # a model or a run of the user's own by that name comes first
            return ROLES
        raise MedclsError(f"{path} holds no model: give a folder that `medcls run` or `save` wrote.")
    return folder


def model_checksums(path: Path) -> list[str]:
    """They tell one model from another, wherever it lies."""
    files = (file for file in sorted(model_folder(path).glob("[!.]*")) if file.is_file())
    return [checksum(file) for file in files if file.name not in (CARD_FILE, REQUIREMENTS_FILE)]


@naming_what_to_install()
def load_model(path: Path, device: str = "auto", precision: str = "auto") -> Model:
    manifest = Manifest.read(folder := model_folder(path))
    if folder == path / PROBE_FOLDER:
        logger.warning(
            "The run in %s has not finished, so this is its probe. Repeat `medcls run` to go on.", path
        )
    if manifest.kind not in HEADS.values():
        raise MedclsError(f"{folder} holds a kind of model that this medcls lacks. Upgrade medcls.")
    manifest.verify(folder)
    seen = Seen.load(folder / SEEN_FILE) if SEEN_FILE in manifest.checksums else None
    return Model(manifest, family(manifest.kind).load(folder, manifest, device, precision), seen)


def read_seen(path: Path) -> Seen | None:
    """The texts and patients that a model was trained on. None for a model with no such record."""
    texts = read_seen_texts(path)
    return None if texts is None else texts | read_seen_patients(path)


def read_seen_texts(path: Path) -> Seen | None:
    file = model_folder(path) / SEEN_FILE
    return Seen.load(file) if file.is_file() else None


def read_seen_patients(path: Path) -> Seen:
    return Seen.load(file) if (file := run_file(path, GROUPS_FILE)) else Seen()


def run_file(path: Path, name: str) -> Path | None:
    """The file of this name that the model's run wrote, if the model still lies in its run folder."""
    folder = model_folder(path).resolve()
    return file if folder.name == "model" and (file := folder.with_name(name)).is_file() else None
