"""Which documents a recipe trains on, chooses checkpoints on, and reports."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import compress
from pathlib import Path

from medcls import data
from medcls.data import DataFiles, Document, ReadOptions
from medcls.data.folds import segment_count
from medcls.data.groups import with_groups
from medcls.data.labels import label_key
from medcls.data.reading import read_training
from medcls.data.seen import Seen
from medcls.errors import MedclsError, NoLabelColumn, NoLabels
from medcls.families import family_of
from medcls.fitting.names import given_names, named_splits
from medcls.fitting.planning import blanks_to_learn_from
from medcls.fitting.validation import SMALL_FILE, probe_folds, set_aside, taught
from medcls.recipe import REST, DataSettings, Recipe
from medcls.targets import Target, make_target, target_of
from medcls.training.plan import FOLDS, Splits

logger = logging.getLogger(__name__)

DEFAULT_HOLDOUT = 0.2


def load_splits(recipe: Recipe) -> Splits:
    settings, files = recipe.data, find_files(recipe)
    if files.train is None:
        return _without_labels(recipe, files)
    try:
        rows, columns = read_training(files.train, read_options(settings))
    except (NoLabels, NoLabelColumn) as error:
        if not (given_names(recipe) if isinstance(error, NoLabels) else recipe.labels):
            raise
        return _without_labels(recipe, files)
    options = replace(read_options(settings), familiar=columns)
    rows = [replace(row, columns={}) for row in _titled(rows, files.titles)]
    ignored = {label_key(label) for label in settings.ignore_labels}
    labels = [label for label in data.label_names(rows) if label_key(label) not in ignored]
    labelled = data.conform_labels((row for row in rows if row.is_labelled), labels, settings.ignore_labels)
    target = target_of(labelled)

    def read_unseen(path: Path | None, published: bool) -> tuple[list[Document], int]:
        """A dev or test file without the rows that are trained on, and how many those were."""
        documents = read_to_score(path, target, options, settings.ignore_labels, files.titles) if path else []
        if not documents or (published if settings.keep_seen is None else settings.keep_seen):
            return documents, 0
        seen = (Seen.of_texts(labelled) | Seen.of_groups(labelled)).holds(documents) | taught(
            documents, recipe
        )
        if seen.any():
            logger.warning(
                "%s: %s", path, left_out_message(int(seen.sum()), len(seen), "data.keep_seen=true")
            )
        return list(compress(documents, ~seen)), int(seen.sum())

    dev, left_out = read_unseen(files.dev, published=not settings.dev)
    # With a hold-out or folds the test file stays unread, so that settings can be compared without it.
    test, seen_in_test = read_unseen(
        None if settings.holdout or settings.folds else files.test, published=not settings.test
    )
    holdout, folds, scored = _way_to_score(recipe, labelled, has_other_file=bool(dev or test))
    train = labelled if dev and not (holdout or folds or settings.calibration) else with_groups(labelled)
    if folds and taught(train, recipe).any():
        # A fold's own labels would reach its model through the teacher.
        holdout, folds, scored = 1 / folds, None, 0

    if holdout:
        (train, reported), split, left_out = set_aside(train, holdout, recipe), "held-out", 0
        if reported:
            logger.info(
                "Holding out %d rows of %s for the scores (data.holdout).", len(reported), files.train.name
            )
        elif recipe.teacher:
            logger.warning(
                "The teacher was trained on all of %s. To score the student, add data.test.", files.train
            )
    elif folds:
        reported, split, left_out = [], "cross-validation", 0
    else:
        reported, split, left_out = (test, "test", seen_in_test) if test else (dev, "dev", left_out)
    train, calibration = (
        set_aside(train, settings.calibration, recipe) if settings.calibration else (train, [])
    )
    sample = _sample(train, recipe, labels, files.train)
    unlabelled = _unlabelled(settings, options, train, len(sample) < len(train), reported)
    unlabelled += blanks_to_learn_from(rows, [*labelled, *dev, *reported], recipe)
    splits = Splits(
        train=sample,
        dev=dev,
        calibration=calibration,
        unlabelled=unlabelled,
        reported=sample if folds else reported,
        reported_as=split if reported or folds else "none",
        parts=folds or FOLDS,
        scored_parts=scored,
        columns=columns,
        left_out=left_out,
    )
    if 0 < scored < splits.parts:
        splits = replace(splits, reported=splits.scored_folds(recipe.seed)[0][1])
    return splits


def _without_labels(recipe: Recipe, files: DataFiles) -> Splits:
    """The training file, if there is one, holds only texts."""
    settings, options = recipe.data, read_options(recipe.data)
    if settings.dev or settings.holdout or settings.folds or settings.calibration:
        raise MedclsError(
            "With only the labels' names, nothing can be set aside. To score the model, use data.test."
        )
    texts = [row for path in (files.train, settings.unlabelled) if path for row in data.read(path, options)]
    splits = named_splits(recipe, texts)
    if not files.test:
        return splits
    test = read_to_score(files.test, target_of(splits.train), options, settings.ignore_labels)
    scored = {document.segments for document in test}
    unlabelled = [document for document in splits.unlabelled if document.segments not in scored]
    return replace(splits, unlabelled=unlabelled, reported=test, reported_as="test")


def read_options(settings: DataSettings) -> ReadOptions:
    return ReadOptions(**settings.model_dump(include={field.name for field in fields(ReadOptions)}))


def read_to_score(
    path: Path, target: Target, options: ReadOptions, ignore: Sequence[str] = (), titles: Path | None = None
) -> list[Document]:
    """The labelled records of a file, checked against what a model is trained on."""
    documents = _titled([row for row in data.read_labelled(path, options) if row.is_labelled], titles)
    if (first := documents[0]).is_abstract != target.abstracts or (first.several_labels and target.exclusive):
        found = make_target([], abstracts=first.is_abstract, several_labels=first.several_labels).unit
        raise MedclsError(f"{first.origin}: this file holds {found}, but the model is for {target.unit}.")
    return data.conform_labels(documents, target.labels, ignore)


def left_out_message(count: int, total: int, option: str) -> str:
    return (
        f"{count:,} of {total:,} records are left out, because the training data has the same text, "
        f"a near-copy or the same patient. To score them anyway, add {option}."
    )


def find_files(recipe: Recipe) -> DataFiles:
    """A training file of one's own replaces the whole named set; any other file replaces its own split."""
    settings = recipe.data
    if settings.train and not settings.dir:
        files = DataFiles(settings.train)
    elif settings.name or settings.dir:
        files = data.locate(settings.name, settings.dir)
    elif given_names(recipe):
        files = DataFiles(None)
    else:
        raise MedclsError("There is nothing to train on: add data.train=FILE.")
    given = {name: path for name in ("train", "dev", "test", "titles") if (path := getattr(settings, name))}
    return replace(files, **given)


def _titled(documents: list[Document], titles: Path | None) -> list[Document]:
    return data.with_titles(documents, titles) if titles else documents


def _way_to_score(
    recipe: Recipe, train: Sequence[Document], has_other_file: bool
) -> tuple[float | None, int | None, int]:
    """The share to hold out; or the number of folds, and how many of them are scored."""
    settings = recipe.data
    if settings.holdout is not None or settings.folds or has_other_file:
        return settings.holdout, settings.folds, settings.folds or 0
    if settings.shots or settings.fraction:  # a sample leaves rows enough to score on
        return DEFAULT_HOLDOUT, None, 0
    if family_of(recipe.head).has_probe:
        return None, *probe_folds(train)
    return (None, FOLDS, FOLDS) if segment_count(train) <= SMALL_FILE else (DEFAULT_HOLDOUT, None, 0)


def _sample(train: list[Document], recipe: Recipe, labels: Sequence[str], file: Path) -> list[Document]:
    if recipe.data.fraction:
        train = data.take_fraction(train, recipe.data.fraction, recipe.seed)
    if recipe.data.shots:
        train = data.take_shots(train, recipe.data.shots, recipe.seed)
    if lost := set(labels) - set(data.label_names(train)):
        raise MedclsError(f"The sample of {file.name} has no {min(lost)}: raise data.fraction or data.shots.")
    return train


def _unlabelled(
    settings: DataSettings,
    options: ReadOptions,
    train: Sequence[Document],
    sampled: bool,
    reported: Sequence[Document],
) -> list[Document]:
    """Without their labels, and without any text that the model will be scored on."""
    if settings.unlabelled is None:
        return []
    if settings.unlabelled != REST:
        # The column options name the training file's columns, which another file need not have.
        options = ReadOptions(encoding=options.encoding, familiar=options.familiar)
        documents: Iterable[Document] = data.read(
            settings.unlabelled, options, abstracts=train[0].is_abstract
        )
    elif sampled:
        documents = train
    else:
        raise MedclsError(
            "data.unlabelled=rest is what data.shots or data.fraction leaves out, and no row is left out."
        )
    scored = {document.segments for document in reported}
    kept = [
        replace(d, labels=(), several_labels=False, columns={}) for d in documents if d.segments not in scored
    ]
    if not kept:
        raise MedclsError(
            f"{settings.unlabelled} has no text but what the model is scored on. Give other texts."
        )
    return kept
