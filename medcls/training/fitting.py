"""From a plan to a trained, calibrated model: what `medcls.run` and `Classifier.fit` share."""

import logging
import time
from dataclasses import replace

from medcls.compute import Ops
from medcls.inference import Model
from medcls.inference.decoding import count_transitions, fit_temperature
from medcls.inference.model import label_indices
from medcls.training.checkpoints import Checkpoints, History
from medcls.training.hsln_task import HslnTask
from medcls.training.loop import train
from medcls.training.plan import Plan
from medcls.training.setup import prompt_task
from medcls.training.stages import Stage
from medcls.training.task import Task
from medcls.training.teaching import taught

logger = logging.getLogger(__name__)


def fit(plan: Plan, stage: Stage) -> tuple[Model, History]:
    """With dev data the stage must have a folder: the best epoch is kept in it."""
    recipe, plan = plan.recipe, replace(plan, train=[*plan.train, *plan.phrases])
    before = stage.seconds
    with stage.ops.session():
        if recipe.teacher or recipe.teaching.members:
            plan = taught(plan, stage, lambda *where: _train(*where)[0])
        model, history = _train(plan, stage)
    model.manifest.recipe = recipe.portable()
    model.manifest.train_seconds = round(model.manifest.train_seconds + stage.seconds - before, 1)
    return model, history


def _train(plan: Plan, stage: Stage) -> tuple[Model, History]:
    if plan.recipe.head == "tfidf":
        from medcls.models.tfidf import fit_tfidf

        model, history = fit_tfidf(plan.train, plan.labels, plan.recipe.seed), History()
    else:
        model, history = _train_network(plan, stage)
    documents = [*plan.dev, *plan.calibration]
    truth = label_indices(documents, plan.labels)
    if (known := truth >= 0).any():
        model.manifest.temperature = fit_temperature(model.scores(documents)[known], truth[known])
    model.scorer.trimmed = 0
    return model, history


def _train_network(plan: Plan, stage: Stage) -> tuple[Model, History]:
    recipe, truth, started = plan.recipe, label_indices(plan.dev, plan.labels), time.monotonic()
    known, ops = truth >= 0, stage.ops

    def validate() -> float:
        from medcls.metrics import measure

        return measure(truth[known], model.probabilities(plan.dev)[known])[recipe.train.metric]

    task = _task(plan, ops)
    model = task.model
    if recipe.transitions:
        chains = (label_indices([document], plan.labels) for document in plan.train)
        labelled = (chain[chain >= 0].tolist() for chain in chains if (chain >= 0).any())
        model.manifest.transitions = count_transitions(labelled, len(plan.labels), recipe.transitions)
    examples = f"{len(task):,}"
    logger.info(
        "Training on %s examples of %d labels (%s, %s).",
        examples,
        len(plan.labels),
        ops.device,
        ops.precision,
    )
    checkpoints = Checkpoints(stage.folder) if stage.folder else None
    preparation = time.monotonic() - started
    history = train(task, recipe.train, recipe.seed, ops, validate if known.any() else None, checkpoints)
    model.manifest.train_seconds = preparation + history.seconds
    task.finish()
    return model, history


def _task(plan: Plan, ops: Ops) -> Task:
    if plan.recipe.head == "hsln":
        return HslnTask(plan.recipe, plan.train, plan.labels, ops)
    return prompt_task(plan, ops)
