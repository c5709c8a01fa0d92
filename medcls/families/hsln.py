"""HSLN, the second paper's baseline for abstracts: two BiLSTMs and a CRF over word vectors."""

from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.families import Family
from medcls.inference import Manifest, Model, Scorer
from medcls.training.plan import History, Plan, TrainingSet


def defaults(plan: Plan) -> dict[str, Any]:
    """Its authors' settings."""
    if not plan.target.abstracts:
        raise MedclsError(f"head=hsln is for abstracts, and the training data holds {plan.target.unit}.")
    if any(document.weight != 1 for document in plan.splits.train):
        raise MedclsError("head=hsln takes no sample_weight.")
    return {
        "train.lr": 0.003,
        "train.schedule": "exponential",
        "train.warmup": 0,
        "train.weight_decay": 0,
        "train.clip": 10,
        "train.dropout": 0.5,
        "train.batch_size": 40,
    }


def fit(plan: Plan, examples: TrainingSet, folder: Path | None) -> tuple[Model, History]:
    from medcls.compute import choose_ops
    from medcls.training.hsln_task import HslnTask
    from medcls.training.loop import train

    ops = choose_ops(plan.recipe.device, plan.recipe.precision)
    with ops.session():
        task = HslnTask(plan.recipe, examples.documents, plan.target, ops)
        history = train(task, plan, ops, folder)
        return task.model(), history


def load(folder: Path, manifest: Manifest, device: str, precision: str) -> Scorer:
    from medcls.compute import choose_ops
    from medcls.models.hsln.scorer import HslnScorer

    ops = choose_ops(device, precision, trains=False)
    with ops.session():
        return HslnScorer.load(folder, manifest, ops)


FAMILY = Family("HSLN", defaults, fit, load, trains_in_steps=True)
