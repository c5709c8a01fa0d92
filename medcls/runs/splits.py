"""Which documents a recipe trains on, chooses checkpoints on, and reports."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from pathlib import Path

from medcls import data
from medcls.data import Document, ReadOptions
from medcls.data import Splits as DataFiles
from medcls.data.labels import label_key
from medcls.data.reading import named_columns
from medcls.errors import MedclsError
from medcls.recipe import REST, DataSettings, Recipe
from medcls.training.plan import Splits

logger = logging.getLogger(__name__)

DEFAULT_HOLDOUT, DEFAULT_FOLDS = 0.2, 5
SMALL_FILE = 1000  # labels; a fifth of fewer is too few to score on


def load_splits(recipe: Recipe) -> Splits:
    settings, seed, files = recipe.data, recipe.seed, find_files(recipe.data)
    options = ReadOptions(**settings.model_dump(include={field.name for field in fields(ReadOptions)}))
    options = replace(options, familiar=named_columns(files.train, options))

    def read(path: Path) -> list[Document]:
        documents = data.read_labelled(path, options)
        return data.with_titles(documents, files.titles) if files.titles else documents

    train = read(files.train)
    ignored = {label_key(label) for label in settings.ignore_labels}
    labels = [label for label in data.label_names(train) if label_key(label) not in ignored]
    if ignored:
        train = data.conform_labels(train, labels, settings.ignore_labels)

    def read_like_train(path: Path | None) -> list[Document]:
        return conform(read(path), labels, train[0].is_abstract, settings.ignore_labels) if path else []

    dev = read_like_train(files.dev)
    holdout, folds = _way_to_score(settings, files, train)
    if holdout:  # the test file stays unread, so that settings can be compared without it
        (train, reported), split = data.hold_out(train, holdout, seed), "held-out"
        logger.info(
            "Holding out %d stratified rows of %s for the scores (data.holdout).",
            len(reported),
            files.train.name,
        )
    elif folds:
        reported, split = [], "cross-validation"
    else:
        reported, split = (read_like_train(files.test), "test") if files.test else (dev, "dev")
    split = split if reported or folds else "none"

    train, calibration = (
        data.hold_out(train, settings.calibration, seed) if settings.calibration else (train, [])
    )
    whole = train
    if settings.fraction:
        train = data.take_fraction(train, settings.fraction, seed)
    if settings.shots:
        train = data.take_shots(train, settings.shots, seed)
    if lost := set(labels) - set(data.label_names(train)):
        raise MedclsError(
            f"The sample of {files.train.name} has no {min(lost)}: raise data.fraction or data.shots."
        )
    unlabelled = _unlabelled(settings, options, whole, len(train) < len(whole), reported)
    return Splits(
        train, dev, calibration, unlabelled, train if folds else reported, split, folds, options.familiar
    )


def _way_to_score(
    settings: DataSettings, files: DataFiles, train: Sequence[Document]
) -> tuple[float | None, int | None]:
    """The share to hold out, or the number of folds."""
    if settings.holdout is not None or settings.folds or files.dev or files.test:
        return settings.holdout, settings.folds
    small = sum(len(document.segments) for document in train) <= SMALL_FILE
    if small and not (settings.shots or settings.fraction):  # a sample leaves rows enough to score on
        return None, DEFAULT_FOLDS
    return DEFAULT_HOLDOUT, None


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
    kept = [replace(d, labels=(), columns={}) for d in documents if d.segments not in scored]
    if not kept:
        raise MedclsError(
            f"{settings.unlabelled} has no text but what the model is scored on. Give other texts."
        )
    return kept


def conform(
    documents: list[Document], labels: Sequence[str], abstracts: bool, ignore: Sequence[str]
) -> list[Document]:
    """Labelled documents, checked against what a model is trained on."""
    if documents[0].is_abstract != abstracts:
        found, wanted = ("single texts", "abstracts") if abstracts else ("abstracts", "single texts")
        raise MedclsError(f"{documents[0].origin}: this file holds {found}, but the model is for {wanted}.")
    return data.conform_labels(documents, labels, ignore)


def find_files(settings: DataSettings) -> DataFiles:
    """A training file of one's own replaces the whole named set; any other file replaces its own split."""
    if settings.train and not settings.dir:
        files = DataFiles(settings.train)
    elif settings.name or settings.dir:
        files = data.locate(settings.name, settings.dir)
    else:
        raise MedclsError("There is nothing to train on: add data.train=FILE.")
    given = {name: path for name in ("train", "dev", "test", "titles") if (path := getattr(settings, name))}
    return replace(files, **given)
