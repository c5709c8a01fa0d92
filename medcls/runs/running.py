"""`medcls.run`: each stage leaves a file, and a repeated command goes on from the last one."""

import json
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import compress
from pathlib import Path
from typing import Any

from medcls.data import DataFiles
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.families.saved import PROBE_FOLDER, load_model, model_checksums
from medcls.files import checksum, remove, write_json, write_text
from medcls.fitting import ScoreCache, make_plan
from medcls.fitting.blending import blend
from medcls.fitting.calibration import calibrate
from medcls.fitting.fit import cross_validate, fit, judge
from medcls.fitting.members import Member, load_members, save_members
from medcls.inference import Model
from medcls.models.frozen_outputs import FrozenOutputs
from medcls.recipe import REST, dump_recipe, load_recipe
from medcls.runs.folder import (
    CHECKPOINTS,
    ENCODED,
    NEXT,
    REVIEW,
    OtherRun,
    check_not_replaced,
    claim,
    finish_replacing,
    needs_replacing,
    replacing,
)
from medcls.runs.results import write_results
from medcls.runs.review_sheet import table_to_review, write_review
from medcls.runs.splits import find_files, load_splits
from medcls.targets import Calibration
from medcls.training.distributed import Processes
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

MEMBERS_FILE = "members.npz"
KEPT = ("frozen_outputs", "probe_states")  # of a `Plan`


def run(
    recipe: str | Path, overrides: Mapping[str, Any] | None = None, *, overwrite: bool = False
) -> dict[str, Any]:
    """Train a recipe (a path, or a shipped one's name), write its run folder, and return its metrics.

    Repeating a call resumes an unfinished run and returns a finished one's metrics. With `overwrite`, the
    folder's run is replaced once the new one has finished. Under `paddle.distributed.launch`, processes
    other than the first return an empty dict.
    """
    settings = load_recipe(recipe, overrides)
    if (out := settings.out) is None:
        raise MedclsError("The run needs a folder: add out=FOLDER.")
    if (processes := Processes(settings.device)).leads:
        finish_replacing(out)
    files, plan = find_files(settings), make_plan(settings, load_splits(settings))
    if not processes.leads:
        _follow(plan, processes)
        return {}
    identity = _identity(plan, files, processes.count)
    replaces = overwrite and needs_replacing(out, identity)
    if replaces:
        check_not_replaced(out, [*vars(files).values(), settings.data.unlabelled])
    try:
        with (replacing if replaces else claim)(out, identity):
            is_new = _lead(plan, files, processes, out / NEXT if replaces else out)
    except OtherRun as error:
        raise MedclsError(f"{error} Or add --overwrite, to replace that run.") from None
    if is_new:
        logger.info("The results and report.html are in %s. %s", out, _privacy(out))
    return json.loads((out / "metrics.json").read_bytes())


def _follow(plan: Plan, processes: Processes) -> None:
    """A process other than the first takes part in each training, and writes nothing."""
    trained, scored = processes.ask_leader([False, False])
    if not (trained and (scored or family_of(plan.recipe.head).has_probe)):
        (cross_validate if trained else fit)(plan, ScoreCache(None, processes))


def _lead(plan: Plan, files: DataFiles, processes: Processes, folder: Path) -> bool:
    """Take the run in `folder` to its end. False if it was there already."""
    recipe, cache = plan.recipe, ScoreCache(folder / CHECKPOINTS, processes)
    trained, scored = processes.ask_leader([(folder / name).exists() for name in ("model", "metrics.json")])
    if trained and scored:
        logger.info("The run in %s has already finished.", folder)
        remove(folder / CHECKPOINTS)
        return False
    remove(folder / "metrics.json")  # left behind if the model was deleted
    write_text(folder / "recipe.yaml", dump_recipe(recipe))
    plan = _with_encoded_texts(plan)
    members: Mapping[str, Member]
    if trained:
        model = load_model(folder, recipe.device, recipe.precision)
        if members := load_members(folder / MEMBERS_FILE) if family_of(recipe.head).has_probe else {}:
            answers = calibrate(plan, blend(plan, members)[1], Calibration())[1]
        else:
            answers = judge(model, plan, cross_validate(plan, cache))
    else:
        model, history, answers, members = fit(plan, cache, keep=partial(_keep, folder))
        if members:
            save_members(members, plan.target.labels, folder / MEMBERS_FILE)
        write_json(folder / "history.json", vars(history))
        model.save(folder / "model")
    review = write_review(model, answers, members, plan, folder)
    for name in KEPT:
        if outputs := getattr(plan, name):
            outputs.save(folder / ENCODED / f"{name}.zip")
    write_results(model, answers, members, plan, files, folder, review)
    remove(folder / CHECKPOINTS)
    return True


def _with_encoded_texts(plan: Plan) -> Plan:
    """A table that gets a review is likely to be trained on again, so what frozen layers give is kept."""
    recipe, family = plan.recipe, family_of(plan.recipe.head)
    if not (plan.backbone and recipe.out and table_to_review(plan)):
        return plan
    source = (
        plan.backbone.fingerprint(),
        recipe.layers,
        recipe.train.freeze,
        recipe.precision,
        version("medcls"),
    )
    wanted = compress(KEPT, (family.trains_in_steps, family.has_probe))
    kept: dict[str, Any] = {
        name: FrozenOutputs(repr(source), recipe.out / ENCODED / f"{name}.zip") for name in wanted
    }
    return replace(plan, **kept)


def _keep(folder: Path, probe: Model) -> None:
    if not (folder / PROBE_FOLDER).exists():  # from an earlier attempt
        probe.save(folder / PROBE_FOLDER)
    stays = "the earlier model stays" if folder.name == NEXT else "it is your model"
    logger.info("If you stop from now on, %s.", stays)


def _privacy(folder: Path) -> str:
    quoting = sorted(
        path.name
        for path in folder.iterdir()
        if path.suffix in (".html", ".jsonl") or path.stem.endswith("_test") or path.name == REVIEW
    )
    return f"{', '.join(quoting)} quote your records; model/ holds no readable text from them."


def _identity(plan: Plan, files: DataFiles, processes: int) -> dict[str, Any]:
    """What makes two commands the same run: the settings, and the content of data and backbone."""
    recipe, backbone = plan.recipe, plan.backbone and plan.backbone.fingerprint()
    digests = {name: path and checksum(path) for name, path in vars(files).items()}
    digests["vectors"] = recipe.hsln.vectors and checksum(recipe.hsln.vectors)
    if recipe.data.unlabelled and recipe.data.unlabelled != REST:
        digests["unlabelled"] = checksum(recipe.data.unlabelled)
    settings = recipe.data.model_dump(mode="json", exclude={"name", "dir"}, exclude_defaults=True)
    # Without defaults, so that a key which a later release adds does not make an old folder another run's.
    shape = recipe.portable(exclude_defaults=True)
    shape.pop("small_data", None)  # what it chose stands in the other keys
    splits = plan.splits
    texts = {row.segments for row in splits.train}
    grouped = len(texts) - len({row.group or row.segments for row in splits.train})
    is_divided = splits.reported_calibrates or splits.calibration
    settings |= {  # what reading and splitting chose; None is what they always did
        "folds": splits.folds,
        "calibration": recipe.data.calibration
        or (bool(splits.calibration or (splits.scored_parts and not splits.folds)) or None),
        "text_column": splits.text_columns or recipe.data.text_column,
        "group_column": grouped if grouped > 0 and is_divided else None,
        "label_separator": recipe.data.label_separator if plan.target.exclusive else "several",
    }
    return shape | {
        "backbone": backbone,
        "data": settings | digests,
        "teacher": [model_checksums(teacher) for teacher in recipe.teacher] or None,
        "processes": processes,
    }
