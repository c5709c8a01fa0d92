"""Opens a saved model. Only JSON, tensors and graphs of arithmetic are read: no code in the folder runs."""

from pathlib import Path

from medcls.errors import MedclsError
from medcls.files import checksum
from medcls.inference import Manifest, Model, Scorer
from medcls.inference.manifest import FILE_NAME
from medcls.inference.prompting import TOKENIZER_FILE


def model_folder(path: Path) -> Path:
    """`path` is a run folder, the model folder inside one, or an export."""
    folder = next((place for place in (path, path / "model") if (place / FILE_NAME).is_file()), None)
    if folder is None:
        if (path / "metrics.json").is_file():
            raise MedclsError(f"{path} has kept no model. A study keeps them only with --keep-models.")
        if (path / "recipe.yaml").is_file():
            raise MedclsError(
                f"The run in {path} has not finished. Repeat its `medcls run` command to resume it."
            )
        raise MedclsError(f"{path} holds no model: give a folder that `medcls run` or `save` wrote.")
    return folder


def model_checksums(path: Path) -> list[str]:
    """They tell one model from another, wherever it lies."""
    return [checksum(file) for file in sorted(model_folder(path).glob("[!.]*")) if file.is_file()]


def load_model(path: Path, device: str = "auto", precision: str = "auto") -> Model:
    manifest = Manifest.read(folder := model_folder(path))
    if manifest.export:
        return Model(manifest, _load_export(folder, manifest, device, precision))
    if manifest.kind == "tfidf":
        from medcls.models.tfidf import TfidfScorer

        return Model(manifest, TfidfScorer.load(folder, manifest))

    from medcls.compute import choose_ops  # Paddle takes a second to import, so mistakes are caught first
    from medcls.models.hsln.scorer import HslnScorer
    from medcls.models.prompt_model import PromptModel

    ops = choose_ops(device, precision)
    with ops.session():
        load = HslnScorer.load if manifest.kind == "hsln" else PromptModel.load
        return Model(manifest, load(folder, manifest, ops))


def _load_export(folder: Path, manifest: Manifest, device: str, precision: str) -> Scorer:
    from medcls.models.backbones import read_tokenizer

    assert manifest.prompt is not None
    prompter = manifest.prompt.prompter(read_tokenizer(folder / TOKENIZER_FILE))
    if manifest.export == "paddle":
        from medcls.compute import choose_ops
        from medcls.models.paddle_backend import PaddleScorer

        ops = choose_ops(device, "fp32" if precision == "auto" else precision)
        return PaddleScorer(folder, prompter, len(manifest.labels), ops)

    from medcls.inference.onnx_backend import OnnxScorer

    own = "fp32" if manifest.export == "onnx" else "int8"
    if device not in ("auto", "cpu") or precision not in ("auto", own):
        raise MedclsError(
            f"{folder} is an ONNX export, which runs on the CPU in {own}, not with device {device} and "
            f"precision {precision}. Leave those at auto, or use the run folder."
        )
    return OnnxScorer(folder, prompter, len(manifest.labels))
