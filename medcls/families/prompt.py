"""An encoder behind a template, with an `mts`, `mlm` or `linear` head."""

from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.families import Family
from medcls.inference import Manifest, Model, Scorer
from medcls.inference.prompting import TOKENIZER_FILE
from medcls.inference.scripts import spelt_scripts
from medcls.models.backbones import read_tokenizer
from medcls.prompts.template import Template
from medcls.training.plan import History, Plan, TrainingSet

TEMPLATES = {"zh": "{text}的类别是{label}", "en": "{text} This is about {label}."}
JOINT_TEMPLATE = "{label} {text} {...}"


def defaults(plan: Plan) -> dict[str, Any]:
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
    template = "{text}" if recipe.head == "linear" else TEMPLATES[plan.splits.language]
    template = JOINT_TEMPLATE if abstracts else template
    joint = Template.parse(
        recipe.template or template, needs_slot=False, columns=plan.splits.text_columns
    ).joint
    if recipe.train.drop_sentences and not joint:
        raise MedclsError("train.drop_sentences needs a joint template, one that ends in {...}.")
    if recipe.long_texts == "windows" and (abstracts or joint):
        raise MedclsError(
            "long_texts=windows is for whole texts. Every sentence of an abstract is read anyway."
        )
    chosen: dict[str, Any] = {
        "backbone": backbone.name,
        "layers": layers,
        "head": "mts" if backbone.family == "electra" and "mlm.bias" not in backbone.weights else "mlm",
        "template": template,
        "max_length": config.max_positions,
        "long_texts": "cut" if abstracts or joint else "windows",
        "transitions": 1.0 if joint and abstracts else 0.0,
        "train.batch_size": 4 if joint and abstracts else 16,
        # Narrower models want higher rates: 5e-5 for BERT base, 2e-4 for MiniLM.
        "train.lr": min(1e-3, 5e-5 * (768 / config.hidden_size) ** 2),
    }
    if plan.is_small and layers >= 12 and "freeze" not in recipe.train.model_fields_set:
        chosen |= {"train.freeze": layers // 2, "train.lr": 2 * chosen["train.lr"]}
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
    assert manifest.prompt
    prompter = manifest.prompt.prompter(read_tokenizer(folder / TOKENIZER_FILE))
    if (
        not manifest.scripts and prompter.tokenizer.token_to_id("[UNK]") is not None
    ):  # format versions 1 and 2
        manifest.scripts = spelt_scripts(prompter.tokenizer.get_vocab())
    if manifest.export in ("onnx", "onnx-int8"):
        from medcls.inference.onnx_backend import OnnxScorer

        own = "fp32" if manifest.export == "onnx" else "int8"
        if device not in ("auto", "cpu") or precision not in ("auto", own):
            raise MedclsError(
                f"{folder} is an ONNX export, which runs on the CPU in {own}, not with device {device} and "
                f"precision {precision}. Leave those at auto, or use the run folder."
            )
        return OnnxScorer(folder, prompter, len(manifest.labels))

    from medcls.compute import choose_ops
    from medcls.models.paddle_backend import PaddleScorer
    from medcls.models.prompt_network import PromptNetwork

    if manifest.export:
        ops = choose_ops(device, "fp32" if precision == "auto" else precision, tuned=False)
        return PaddleScorer(folder, prompter, len(manifest.labels), ops)
    ops = choose_ops(device, precision)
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
