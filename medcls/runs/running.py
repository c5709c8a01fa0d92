"""`medcls.run`: each stage leaves a file, and a repeated command goes on from the last one."""

import json
import logging
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from medcls.errors import MedclsError
from medcls.files import checksum, remove
from medcls.models.saved import load_model, model_checksums
from medcls.recipe import REST, Recipe, dump_recipe, load_recipe
from medcls.runs.folder import claim, write_json, write_text
from medcls.runs.splits import RunData, load_data
from medcls.training.defaults import make_plan
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)


def run(recipe: str | Path, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Train a recipe (a path, or a shipped one's name), write its run folder, and return its metrics.

    Repeating a call resumes an unfinished run and returns a finished one's metrics. Under
    `paddle.distributed.launch`, processes other than the first return an empty dict.
    """
    return _run(load_recipe(recipe, overrides))


def _run(recipe: Recipe) -> dict[str, Any]:
    if (folder := recipe.out) is None:
        raise MedclsError("The run needs a folder: add out=FOLDER.")
    data = load_data(recipe.data, recipe.seed)
    plan = make_plan(recipe, data.train, data.dev, data.calibration, data.unlabelled)

    from medcls.compute import choose_ops  # Paddle takes a second to import, so mistakes are caught first
    from medcls.runs.results import write_results
    from medcls.runs.validation import cross_validate, reported_probabilities
    from medcls.training.fitting import fit
    from medcls.training.peers import Peers
    from medcls.training.stages import Stage

    ops = choose_ops(recipe.device, recipe.precision)
    peers = Peers(ops)
    stage = Stage(ops, folder / "checkpoints" if peers.leads else None)
    with (
        claim(folder, _identity(plan, data, peers.count)) if peers.leads else nullcontext(),
        ops.session(),
    ):
        trained, scored = peers.ask_leader([(folder / name).exists() for name in ("model", "metrics.json")])
        if trained and scored:
            logger.info("The run in %s has already finished.", folder)
        elif not peers.leads:  # it takes part in each training, and writes nothing
            if data.folds:
                cross_validate(plan, data.folds, stage)
            if not trained:
                fit(plan, stage)
        else:
            remove(folder / "metrics.json")  # left behind if the model was deleted
            write_text(folder / "recipe.yaml", dump_recipe(plan.recipe))
            crossed = cross_validate(plan, data.folds, stage) if data.folds else None
            if trained:
                model, history = load_model(folder, recipe.device, recipe.precision), None
            else:
                model, history = fit(plan, stage)
            logger.info("Scoring %s records.", f"{len(data.reported):,}")
            probabilities, temperature = reported_probabilities(model, data, crossed)
            if history:
                write_json(folder / "history.json", vars(history))
                model.manifest.temperature = temperature
                model.manifest.columns = dict(data.columns)
                model.save(folder / "model")
            write_results(model, probabilities, plan, data, stage, folder)
            logger.info("The results and report.html are in %s.", folder)
        if not peers.leads:
            return {}
        remove(folder / "checkpoints")
        return json.loads((folder / "metrics.json").read_bytes())


def _identity(plan: Plan, data: RunData, processes: int) -> dict[str, Any]:
    """What makes two commands the same run: the settings, and the content of data and backbone."""
    recipe, backbone = plan.recipe, plan.backbone and plan.backbone.fingerprint()
    files = {name: path and checksum(path) for name, path in vars(data.files).items()}
    files["vectors"] = recipe.hsln.vectors and checksum(recipe.hsln.vectors)
    if recipe.data.unlabelled and recipe.data.unlabelled != REST:
        files["unlabelled"] = checksum(recipe.data.unlabelled)
    settings = recipe.data.model_dump(mode="json", exclude={"name", "dir"}, exclude_defaults=True)
    # Without defaults, so that a key which a later release adds does not make an old folder another run's.
    shape = recipe.portable(exclude_defaults=True)
    shape.pop("small_data", None)  # what it chose stands in the other keys
    return shape | {
        "backbone": backbone,
        "data": settings | files | {"folds": data.folds},
        "teacher": [model_checksums(teacher) for teacher in recipe.teacher] or None,
        "processes": processes,
    }
