"""One run of a study: train it, score it on the test sets, and let its model go."""

import json
import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from medcls.data import Document, locate
from medcls.data.labels import count_labels
from medcls.errors import MedclsError
from medcls.families.saved import load_model
from medcls.files import checksum, remove, write_json
from medcls.inference import Model
from medcls.inference.manifest import FILE_NAME as MANIFEST
from medcls.recipe import DataSettings, Recipe
from medcls.runs.running import run
from medcls.runs.scoring import not_trained_on, score
from medcls.runs.splits import load_splits, read_options, read_to_score
from medcls.study.axes import Level

logger = logging.getLogger(__name__)

RECORD = "study.json"
READING = ("text_column", "label_column", "id_column", "sheet", "encoding")
PMID = re.compile(r"\d{7,8}")  # the RCT format has it as the id; a row number is shorter


@dataclass(frozen=True)
class Cell:
    place: dict[str, Level]  # by axis
    settings: dict[str, Any]  # `recipe`, and overrides of it
    recipe: Recipe
    tests: dict[Level, DataSettings]
    departures: frozenset[str]  # the keys that differ from the study file's

    @property
    def name(self) -> str:
        return " ".join(f"{axis}={level.label}" for axis, level in self.place.items())

    @property
    def folder(self) -> Path:
        return self.settings["out"]


@dataclass(frozen=True)
class Finished:
    metrics: dict[str, Any]  # on the recipe's own data
    tests: dict[Level, dict[str, Any]]
    losses: list[float]
    train_labels: dict[str, int]


def run_cell(cell: Cell, keep_model: bool) -> Finished:
    logger.info("Run: %s", cell.name)
    files = {level: test_paths(data) for level, data in cell.tests.items()}  # mistakes come before training
    keys = {level: _score_key(cell.tests[level], *files[level]) for level in files}
    overrides = {"review": False, **cell.settings}
    metrics = run(overrides.pop("recipe"), overrides)

    path, model_folder = cell.folder / RECORD, cell.folder / "model"
    has_model = (model_folder / MANIFEST).exists()
    if path.exists():
        record = json.loads(path.read_bytes())
    else:
        labels = count_labels(load_splits(cell.recipe).train)
        record = {"train_labels": labels, "keep_model": False, "tests": {}}
    record["keep_model"] |= keep_model  # a later command without the flag must not delete it
    write_json(path, record)  # now, as a test file may turn out to be broken
    if unscored := [level for level, key in keys.items() if key not in record["tests"]]:
        if not has_model:
            raise MedclsError(
                f"Its model was not kept, so it cannot be scored on {unscored[0].label}. "
                f"Delete {cell.folder} to train it again; --keep-models avoids this."
            )
        model = load_model(cell.folder, cell.recipe.device, cell.recipe.precision)
        seen = _trained_pmids(cell.recipe)
        for level in unscored:
            record["tests"][keys[level]] = _score(model, cell.folder, cell.tests[level], *files[level], seen)
            write_json(path, record)
    if not record["keep_model"]:
        for file in model_folder.iterdir():  # the empty folder tells `run` that training is over
            remove(file)
    elif not has_model:
        logger.warning("This run's model was not kept. Delete %s to train it again.", cell.folder)

    tests = {level: record["tests"][key] for level, key in keys.items()}
    if not all(scored["count"] for scored in tests.values() or [metrics]):
        raise MedclsError("No labelled data was left to score it on. Set data.test or data.holdout.")
    losses = json.loads((cell.folder / "history.json").read_bytes())["losses"]
    return Finished(metrics, tests, losses, record["train_labels"])


def test_paths(data: DataSettings) -> tuple[Path, Path | None]:
    """The labelled file, and its titles."""
    if data.test:
        return data.test, data.titles
    splits = locate(data.name, data.dir)
    if not splits.test:
        raise MedclsError(f"{data.dir or data.name} has no test file. Name one with data.test.")
    return splits.test, data.titles or splits.titles


def _score_key(data: DataSettings, file: Path, titles: Path | None) -> str:
    """A score is reused while the file's content, and the way it is read, are the same."""
    reading = [getattr(data, key) for key in (*READING, "ignore_labels")]
    reading += [] if _keeps_seen(data) else ["unseen", data.group_column, data.label_separator]
    return json.dumps([checksum(file), titles and checksum(titles), *reading])


def _keeps_seen(data: DataSettings) -> bool:
    """A named set is scored as published."""
    return not data.test if data.keep_seen is None else data.keep_seen


def _trained_pmids(recipe: Recipe) -> set[str]:
    """Two corpora can share an article. The whole training file counts, so every size has the same test."""
    unsampled = recipe.data.model_copy(update={"fraction": None, "shots": None, "unlabelled": None})
    whole = load_splits(recipe.model_copy(update={"data": unsampled}))
    return {_pmid(document) for document in (*whole.train, *whole.dev)} - {""}


def _score(
    model: Model, folder: Path, data: DataSettings, file: Path, titles: Path | None, seen: set[str]
) -> dict[str, Any]:
    options = replace(read_options(data), familiar=model.manifest.columns)
    documents = read_to_score(file, model.manifest.target, options, data.ignore_labels, titles)
    unseen = [document for document in documents if _pmid(document) not in seen]
    if not _keeps_seen(data):
        unseen = not_trained_on(folder, unseen)
    if not unseen:
        raise MedclsError(f"Every record of {file} is in the training data. Test on another file.")
    metrics = score(model, unseen, "test", file)
    return metrics | {"left_out": len(documents) - len(unseen)}


def _pmid(document: Document) -> str:
    return document.pmid or (document.id if document.is_abstract and PMID.fullmatch(document.id) else "")
