"""Which documents a recipe trains on, chooses checkpoints on, and reports."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from medcls import data
from medcls.data import Document, ReadOptions, Splits
from medcls.data.labels import label_key
from medcls.data.reading import named_columns
from medcls.errors import MedclsError
from medcls.recipe import DataSettings

logger = logging.getLogger(__name__)

DEFAULT_HOLDOUT = 0.2


@dataclass(frozen=True)
class RunData:
    files: Splits
    train: Sequence[Document]
    dev: Sequence[Document]
    reported: Sequence[Document]
    reported_split: str  # "test", "held-out", "dev" or "none"
    reported_file: Path | None
    submission: Sequence[Document]
    columns: Mapping[str, str]
    seen_in_training: int  # reported documents whose text is also in train


def load_data(settings: DataSettings, seed: int) -> RunData:
    files = _locate(settings)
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

    dev, holdout = read_like_train(files.dev), settings.holdout
    if holdout is None and not (files.dev or files.test):
        holdout = DEFAULT_HOLDOUT
    file: Path | None
    if holdout:  # the test file stays unread, so that settings can be compared without it
        (train, reported), split, file = data.hold_out(train, holdout, seed), "held-out", files.train
        logger.info(
            "Holding out %d stratified rows of %s for the scores (data.holdout).", len(reported), file.name
        )
    elif files.test:
        reported, split, file = read_like_train(files.test), "test", files.test
    else:
        reported, split, file = dev, "dev", files.dev
    if not reported:
        split, file = "none", None

    if settings.fraction:
        train = data.take_fraction(train, settings.fraction, seed)
    if settings.shots:
        train = data.take_shots(train, settings.shots, seed)
    if lost := set(labels) - set(data.label_names(train)):
        raise MedclsError(
            f"The sample of {files.train.name} has no {min(lost)}: raise data.fraction or data.shots."
        )
    submission = list(data.read(files.submission)) if files.submission and not holdout else []
    trained_on = {document.segments for document in train}
    if seen := sum(document.segments in trained_on for document in reported):
        logger.warning("%d of the %d scored records are also in the training data.", seen, len(reported))
    return RunData(files, train, dev, reported, split, file, submission, options.familiar, seen)


def conform(
    documents: list[Document], labels: Sequence[str], abstracts: bool, ignore: Sequence[str]
) -> list[Document]:
    """Labelled documents, checked against what a model is trained on."""
    if documents[0].is_abstract != abstracts:
        found, wanted = ("single texts", "abstracts") if abstracts else ("abstracts", "single texts")
        raise MedclsError(f"{documents[0].origin}: this file holds {found}, but the model is for {wanted}.")
    return data.conform_labels(documents, labels, ignore)


def _locate(settings: DataSettings) -> Splits:
    """A training file of one's own replaces the whole named set; any other file replaces its own split."""
    if settings.train and not settings.dir:
        files = Splits(settings.train, None, None, None, None)
    elif settings.name or settings.dir:
        files = data.locate(settings.name, settings.dir)
    else:
        raise MedclsError("There is nothing to train on: add data.train=FILE.")
    given = {name: path for name in ("train", "dev", "test", "titles") if (path := getattr(settings, name))}
    return replace(files, **given)
