"""An encoder behind a template, with an `mts`, `mlm` or `linear` head."""

from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.families import Family
from medcls.inference import Manifest, Model, Scorer
from medcls.inference.probe import Probe
from medcls.inference.prompting import TOKENIZER_FILE, PromptScorer
from medcls.inference.scripts import spelt_scripts
from medcls.models.backbones import read_tokenizer
from medcls.training.plan import History, Plan, TrainingSet

TEMPLATES = {"zh": "{text}的类别是{label}", "en": "{text} This is about {label}."}
JOINT_TEMPLATE = "{label} {text} {...}"
FEWEST_TO_FREEZE = 6  # layers


def reading_defaults(plan: Plan, template: str) -> dict[str, Any]:
    """How the backbone reads a text, whatever is to be trained on it."""
    recipe, backbone, abstracts = plan.recipe, plan.backbone, plan.target.abstracts
    assert backbone
    config, layers = backbone.config, recipe.layers or backbone.config.layers
    for key, asked, most in (
        ("layers", recipe.layers, config.layers),
        ("max_length", recipe.max_length, config.max_positions),
        ("train.freeze", recipe.train.freeze, layers - 1),
    ):
        if asked and asked > most:
            raise MedclsError(f"{key} is {asked}, but with {backbone.name} it can be at most {most}.")
    joint = plan.is_joint(template)
    if recipe.long_texts == "windows" and (abstracts or joint):
        raise MedclsError(
            "long_texts=windows is for whole texts. Every sentence of an abstract is read anyway."
        )
    return {
        "backbone": backbone.name,
        "layers": layers,
        "template": template,
        "max_length": config.max_positions,
        "long_texts": "cut" if abstracts or joint else "windows",
    }


def defaults(plan: Plan, half_frozen: bool = False) -> dict[str, Any]:
    recipe, backbone, abstracts = plan.recipe, plan.backbone, plan.target.abstracts
    assert backbone
    template = "{text}" if recipe.head == "linear" else TEMPLATES[plan.splits.language]
    chosen = reading_defaults(plan, JOINT_TEMPLATE if abstracts else template)
    joint = plan.is_joint(chosen["template"])
    if recipe.train.drop_sentences and not joint:
        raise MedclsError("train.drop_sentences needs a joint template, one that ends in {...}.")
    chosen |= {
        "head": backbone.own_head,
        "transitions": 1.0 if joint and abstracts else 0.0,
        "train.batch_size": 4 if joint and abstracts else 16,
        # Narrower models want higher rates: 5e-5 for BERT base, 2e-4 for MiniLM.
        "train.lr": min(1e-3, 5e-5 * (768 / backbone.config.hidden_size) ** 2),
    }
    half_frozen |= plan.is_small and chosen["layers"] >= FEWEST_TO_FREEZE
    if half_frozen and "freeze" not in recipe.train.model_fields_set:
        chosen |= {"train.freeze": chosen["layers"] // 2, "train.lr": 2 * chosen["train.lr"]}
    return chosen


def fit(plan: Plan, examples: TrainingSet, folder: Path | None) -> tuple[Model, History]:
    from medcls.compute import choose_ops
    from medcls.training.loop import train
    from medcls.training.prompt_setup import prompt_task

    ops = choose_ops(plan.recipe.device, plan.recipe.precision)
    with ops.session():
        task = prompt_task(plan, examples, ops)
        history = train(task, plan, ops, folder)
        return task.finish(), history


def load(folder: Path, manifest: Manifest, device: str, precision: str) -> Scorer:
    scorer = _engine(folder, manifest, device, precision)
    if manifest.has_probe:
        scorer.probe = Probe.load(folder)
    return scorer


def _engine(folder: Path, manifest: Manifest, device: str, precision: str) -> PromptScorer:
    assert manifest.prompt
    head_width = len(manifest.labels) * manifest.has_head
    prompter = manifest.prompt.prompter(read_tokenizer(folder / TOKENIZER_FILE))
    # Format versions 1 and 2 record no scripts.
    if not manifest.scripts and prompter.tokenizer.token_to_id("[UNK]") is not None:
        manifest.scripts = spelt_scripts(prompter.tokenizer.get_vocab())
    if manifest.export in ("onnx", "onnx-int8"):
        from medcls.inference.onnx_backend import OnnxScorer

        own = "fp32" if manifest.export == "onnx" else "int8"
        if device not in ("auto", "cpu") or precision not in ("auto", own):
            raise MedclsError(
                f"{folder} is an ONNX export, which runs on the CPU in {own}, not with device {device} and "
                f"precision {precision}. Leave those at auto, or use the run folder."
            )
        return OnnxScorer(folder, prompter, head_width)

    from medcls.compute import choose_ops
    from medcls.models.paddle_backend import PaddleScorer
    from medcls.models.prompt_network import PromptNetwork

    if manifest.export:
        ops = choose_ops(device, "fp32" if precision == "auto" else precision, tuned=False)
        return PaddleScorer(folder, prompter, head_width, ops)
    ops = choose_ops(device, precision, trains=False)
    with ops.session():
        return PromptNetwork.load(folder, manifest, prompter, ops)


FAMILY = Family(
    "A prompt",
    defaults,
    fit,
    load,
    has_backbone=True,
    trains_in_steps=True,
    can_be_student=True,
    exports=True,
)
