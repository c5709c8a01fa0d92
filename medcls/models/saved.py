"""Opens a saved model. Only JSON and safetensors are read, so nothing in the folder can run."""

from pathlib import Path

from medcls.errors import MedclsError
from medcls.inference import Manifest, Model
from medcls.inference.manifest import FILE_NAME


def load_model(path: Path, device: str = "auto", precision: str = "auto") -> Model:
    """`path` is a run folder, or the model folder inside one."""
    folder = next((place for place in (path, path / "model") if (place / FILE_NAME).is_file()), None)
    if folder is None:
        if (path / "metrics.json").is_file():
            raise MedclsError(f"{path} has kept no model. A study keeps them only with --keep-models.")
        if (path / "recipe.yaml").is_file():
            raise MedclsError(
                f"The run in {path} has not finished. Repeat its `medcls run` command to resume it."
            )
        raise MedclsError(f"{path} holds no model: give a folder that `medcls run` or `save` wrote.")
    manifest = Manifest.read(folder)

    from medcls.compute import choose_ops  # Paddle takes a second to import, so mistakes are caught first
    from medcls.models.hsln.scorer import HslnScorer
    from medcls.models.prompt_model import PromptModel

    ops = choose_ops(device, precision)
    with ops.session():
        load = HslnScorer.load if manifest.kind == "hsln" else PromptModel.load
        return Model(manifest, load(folder, manifest, ops))
