"""`medcls.run`: each stage leaves a file, and a repeated command goes on from the last one."""

import json
import logging
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from medcls.data import write_predictions, write_submission
from medcls.errors import MedclsError
from medcls.files import checksum, remove
from medcls.inference import Model
from medcls.models.saved import load_model
from medcls.recipe import Recipe, dump_recipe, load_recipe
from medcls.report import write_run_report
from medcls.runs.folder import claim, write_json, write_text
from medcls.runs.scoring import score
from medcls.runs.splits import RunData, load_data
from medcls.training.defaults import Plan, make_plan

logger = logging.getLogger(__name__)

NOTES = {
    "dev": "These scores come from the dev file, which also chose the checkpoint and the temperature.",
    "held-out": "These scores come from rows held out of the training file, which the model never saw.",
}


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
    plan = make_plan(recipe, data.train, data.dev)

    from medcls.compute import choose_ops  # Paddle takes a second to import, so mistakes are caught first
    from medcls.training.fitting import fit
    from medcls.training.peers import Peers

    ops = choose_ops(recipe.device, recipe.precision)
    peers = Peers(ops)
    with (
        claim(folder, _identity(plan, data, peers.count)) if peers.leads else nullcontext(),
        ops.session(),
    ):
        trained = peers.ask_leader((folder / "model").exists())
        if not peers.leads:
            if not trained:
                fit(plan, ops, None)
            return {}
        if trained and (folder / "metrics.json").exists():
            logger.info("The run in %s has already finished.", folder)
        else:
            if trained:
                model = load_model(folder, recipe.device, recipe.precision)
            else:
                remove(folder / "metrics.json")  # left behind if the model was deleted
                write_text(folder / "recipe.yaml", dump_recipe(plan.recipe))
                model, history = fit(plan, ops, folder / "checkpoints")
                write_json(folder / "history.json", vars(history))
                model.manifest.columns = dict(data.columns)
                model.save(folder / "model")
            remove(folder / "checkpoints")
            _write_results(model, data, folder)
            logger.info("The results and report.html are in %s.", folder)
        return json.loads((folder / "metrics.json").read_bytes())


def _identity(plan: Plan, data: RunData, processes: int) -> dict[str, Any]:
    """What makes two commands the same run: the settings, and the content of data and backbone."""
    recipe, backbone = plan.recipe, plan.backbone and plan.backbone.fingerprint()
    files = {name: path and checksum(path) for name, path in vars(data.files).items()}
    files["vectors"] = recipe.hsln.vectors and checksum(recipe.hsln.vectors)
    settings = recipe.data.model_dump(mode="json", exclude={"name", "dir"}, exclude_defaults=True)
    # Without defaults, so that a key which a later release adds does not make an old folder another run's.
    return recipe.portable(exclude_defaults=True) | {
        "backbone": backbone,
        "data": settings | files,
        "processes": processes,
    }


def _write_results(model: Model, data: RunData, folder: Path) -> None:
    scored = score(model, data.reported, data.reported_split, data.reported_file)
    write_predictions(model.decide(data.reported, scored.probabilities), folder / "predictions.jsonl")
    if data.submission and data.files.submission:
        write_submission(model.predict(data.submission), folder / data.files.submission.name)
    history, known = json.loads((folder / "history.json").read_bytes()), scored.truth >= 0
    texts = [text for document in data.reported for text in document.segments]
    notes = [NOTES[data.reported_split]] if data.reported_split in NOTES else []
    if data.seen_in_training:
        notes.append(f"{data.seen_in_training:,} of the scored records are also in the training data.")
    if trimmed := scored.metrics["trimmed"]:
        notes.append(f"{trimmed:,} of the scored texts were trimmed to fit max_length.")
    write_run_report(
        folder / "report.html",
        title=folder.resolve().name,
        metrics=scored.metrics,
        labels=model.manifest.labels,
        texts=[text for text, counted in zip(texts, known, strict=True) if counted],
        truth=scored.truth[known],
        probabilities=scored.probabilities[known],
        losses=history["losses"],
        validations=history["validations"],
        recipe_yaml=(folder / "recipe.yaml").read_text(encoding="utf-8"),
        notes=notes,
    )
    write_json(folder / "metrics.json", scored.metrics)  # last: it marks the run as finished
