"""From a plan to a trained, calibrated model: what `medcls.run` and `Classifier.fit` share."""

import logging
import time
from pathlib import Path

from medcls.compute import Ops
from medcls.inference import Model
from medcls.inference.decoding import count_transitions, fit_temperature
from medcls.inference.model import label_indices
from medcls.training.checkpoints import Checkpoints, History
from medcls.training.defaults import Plan
from medcls.training.hsln_task import HslnTask
from medcls.training.loop import train
from medcls.training.setup import prompt_task
from medcls.training.task import Task

logger = logging.getLogger(__name__)


def fit(plan: Plan, ops: Ops, checkpoint_folder: Path | None) -> tuple[Model, History]:
    """With dev data there must be a folder: the best epoch is kept in it."""
    recipe, truth, started = plan.recipe, label_indices(plan.dev, plan.labels), time.monotonic()
    known = truth >= 0

    def validate() -> float:
        from medcls.metrics import measure

        return measure(truth[known], model.probabilities(plan.dev)[known])[recipe.train.metric]

    with ops.session():
        task = _task(plan, ops)
        model = task.model
        if recipe.transitions:
            chains = (label_indices([document], plan.labels) for document in plan.train)
            labelled = (chain[chain >= 0].tolist() for chain in chains)
            model.manifest.transitions = count_transitions(labelled, len(plan.labels), recipe.transitions)
        logger.info(
            "Training on %s examples of %d labels (%s, %s).",
            f"{len(task):,}",
            len(plan.labels),
            ops.device,
            ops.precision,
        )
        checkpoints = Checkpoints(checkpoint_folder) if checkpoint_folder else None
        preparation = time.monotonic() - started
        history = train(task, recipe.train, recipe.seed, ops, validate if known.any() else None, checkpoints)
        model.manifest.train_seconds = round(preparation + history.seconds, 1)
        task.finish()
        if known.any():
            model.manifest.temperature = fit_temperature(model.scores(plan.dev)[known], truth[known])
    model.scorer.trimmed = 0
    return model, history


def _task(plan: Plan, ops: Ops) -> Task:
    if plan.recipe.head == "hsln":
        return HslnTask(plan.recipe, plan.train, plan.labels, ops)
    assert plan.backbone is not None
    return prompt_task(plan.recipe, plan.backbone, plan.train, plan.labels, ops)
