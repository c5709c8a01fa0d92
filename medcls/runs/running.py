"""`medcls.run`: each stage leaves a file, and a repeated command goes on from the last one."""

import json
import logging
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from medcls.data import DataFiles
from medcls.errors import MedclsError
from medcls.families import family_of
from medcls.families.saved import PROBE_FOLDER, load_model, model_checksums
from medcls.files import checksum, remove
from medcls.fitting import ScoreCache, make_plan
from medcls.fitting.calibration import blend, calibrate
from medcls.fitting.fit import cross_validate, fit, judge
from medcls.fitting.members import Member, load_members, save_members
from medcls.inference import Model
from medcls.recipe import REST, dump_recipe, load_recipe
from medcls.runs.folder import claim, write_json, write_text
from medcls.runs.results import write_results
from medcls.runs.splits import find_files, load_splits
from medcls.targets import Calibration
from medcls.training.distributed import Processes
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

MEMBERS_FILE = "members.npz"


def run(recipe: str | Path, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Train a recipe (a path, or a shipped one's name), write its run folder, and return its metrics.

    Repeating a call resumes an unfinished run and returns a finished one's metrics. Under
    `paddle.distributed.launch`, processes other than the first return an empty dict.
    """
    settings = load_recipe(recipe, overrides)
    if (folder := settings.out) is None:
        raise MedclsError("The run needs a folder: add out=FOLDER.")
    files, processes = find_files(settings), Processes(settings.device)
    plan = make_plan(settings, load_splits(settings))
    has_probe = family_of(plan.recipe.head).has_probe
    cache = ScoreCache(folder / "checkpoints" if processes.leads else None, processes)
    with claim(folder, _identity(plan, files, processes.count)) if processes.leads else nullcontext():
        trained, scored = processes.ask_leader(
            [(folder / name).exists() for name in ("model", "metrics.json")]
        )
        if trained and scored:
            logger.info("The run in %s has already finished.", folder)
        elif not processes.leads:  # it takes part in each training, and writes nothing
            if not (trained and has_probe):
                (cross_validate if trained else fit)(plan, cache)
        else:
            remove(folder / "metrics.json")  # left behind if the model was deleted
            write_text(folder / "recipe.yaml", dump_recipe(plan.recipe))
            members: Mapping[str, Member]
            if trained:
                model = load_model(folder, settings.device, settings.precision)
                if members := load_members(folder / MEMBERS_FILE) if has_probe else {}:
                    answers = calibrate(plan, blend(plan, members)[1], Calibration())[1]
                else:
                    answers = judge(model, plan, cross_validate(plan, cache))
            else:
                model, history, answers, members = fit(
                    plan, cache, keep=partial(_keep, folder / PROBE_FOLDER)
                )
                if members:
                    save_members(members, plan.target.labels, folder / MEMBERS_FILE)
                write_json(folder / "history.json", vars(history))
                model.save(folder / "model")
            write_results(model, answers, members, plan, files, folder)
            logger.info("The results and report.html are in %s. %s", folder, _privacy(folder))
        if not processes.leads:
            return {}
        remove(folder / "checkpoints")
        return json.loads((folder / "metrics.json").read_bytes())


def _keep(folder: Path, probe: Model) -> None:
    if not folder.exists():  # from an earlier attempt
        probe.save(folder)


def _privacy(folder: Path) -> str:
    quoting = sorted(
        path.name
        for path in folder.iterdir()
        if path.suffix in (".html", ".jsonl") or path.stem.endswith("_test")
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
    grouped = len({row.segments for row in splits.train}) - len(
        {row.group or row.segments for row in splits.train}
    )
    settings |= {  # what reading and splitting chose; None is what they always did
        "folds": splits.folds,
        "calibration": recipe.data.calibration
        or (bool(splits.calibration or (splits.scored_parts and not splits.folds)) or None),
        "text_column": splits.text_columns or recipe.data.text_column,
        "group_column": grouped
        if grouped > 0 and (splits.reported_calibrates or splits.calibration)
        else None,
        "label_separator": recipe.data.label_separator if plan.target.exclusive else "several",
    }
    return shape | {
        "backbone": backbone,
        "data": settings | digests,
        "teacher": [model_checksums(teacher) for teacher in recipe.teacher] or None,
        "processes": processes,
    }
