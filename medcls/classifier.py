"""The public estimator, after scikit-learn's conventions."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from medcls.comparison import compare_texts
from medcls.data import Document, ReadOptions, as_record
from medcls.data.document import UNREADABLE
from medcls.data.labels import label_key
from medcls.data.memory import label_name, labelled_documents, to_documents
from medcls.data.ranking import labels_to_show, ranked
from medcls.errors import MedclsError
from medcls.families.saved import load_model
from medcls.files import user_path
from medcls.fitting import ScoreCache, make_plan
from medcls.fitting.blending import member_scores
from medcls.fitting.fit import fit
from medcls.fitting.given import given_splits, with_weights_and_groups
from medcls.inference import Model
from medcls.inference.explaining import explained
from medcls.prompts.packing import offsets
from medcls.recipe import Recipe, make_recipe
from medcls.recipe.loading import dotted
from medcls.report.card import UNCALIBRATED, UNMEASURED
from medcls.review import Answered, review, unseen_answers
from medcls.training.distributed import Processes

logger = logging.getLogger(__name__)

Texts = Iterable[str | Sequence[str] | Mapping[str, str | None] | None]
MODEL_KEYS = ("backbone", "head", "template", "label_words", "max_length", "seed")
TRAIN_KEYS = ("epochs", "lr", "batch_size")


class Classifier(ClassifierMixin, BaseEstimator):
    """Classifies texts, or each sentence of abstracts, with a pretrained model.

    A parameter left at None is chosen from the data and the backbone.

    Parameters
    ----------
    backbone : str or Path
        The pretrained model: a folder, a PaddleNLP name or a Hugging Face id. By default ERNIE-Health for
        Chinese text, and all-MiniLM-L6-v2 for other text.
    head : {"auto", "probe", "prompt", "mts", "mlm", "linear", "hsln", "tfidf", "ngrams"}
        How labels are scored. "auto", the default, blends a probe with a prompt. "probe" is a linear model on
        the frozen backbone, and takes seconds. "mts" and "mlm" score the label words at the template's slot,
        and "prompt" is whichever of them the backbone was pretrained with. "linear" is plain fine-tuning.
        "hsln" (for abstracts), "tfidf" and "ngrams" use no backbone. "ngrams" is a small linear model on
        words, which can learn from a teacher.
    template : str
        The prompt, such as "{text} This is about {label}.". `{label}` is the slot. With several text
        columns, each can stand under its own name, and `{text}` stands for the rest.
    label_words : dict
        A word, or a list of words, for any label: `{"K35": "appendicitis"}`. By default a label is its own.
    max_length : int
        The most tokens in one sequence, template included. A longer text is read in overlapping windows.
    epochs : int
        Passes over the texts. By default 3, or up to 20 for a small set.
    lr : float
        The peak learning rate. By default 5e-5 for BERT base, and higher for narrower models.
    batch_size : int
        Texts in each training step. By default 16, or 4 abstracts.
    seed : int
        Decides the order of the texts, dropout and any new weights.
    settings : dict
        Any other recipe key, such as `{"train.freeze": 6}`. `set_params` and scikit-learn's searches reach
        one as `settings__train__freeze`. `{"data.calibration": 0}` saves the time that calibrating takes.

    Attributes
    ----------
    classes_ : ndarray
        The columns of `predict_proba`: the labels, sorted, or in the order of a matrix given to `fit`.
    history_ : dict
        After `fit`: "losses" holds each step's loss, "validations" holds (step, score on dev) for each
        epoch, and "seconds" is the time that those steps took.
    members_ : dict
        After `fit`: for "probe" and "prompt", the scores on rows that it was not trained on, its "share" of
        the model and its "seconds". Empty for a head that has no probe.

    Examples
    --------
    >>> clf = Classifier(head="tfidf").fit(["chest pain", "an itchy rash"], ["heart", "skin"])
    >>> clf.predict(["a rash"]).tolist()
    ['skin']
    """

    def __init__(
        self,
        backbone: str | Path | None = None,
        *,
        head: str | None = None,
        template: str | None = None,
        label_words: Mapping[Any, str | Sequence[str]] | None = None,
        max_length: int | None = None,
        epochs: int | None = None,
        lr: float | None = None,
        batch_size: int | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.backbone = backbone
        self.head = head
        self.template = template
        self.label_words = label_words
        self.max_length = max_length
        self.epochs = epochs
        self.lr = lr
        self.batch_size = batch_size
        self.seed = seed
        self.settings = settings

    def fit(
        self,
        texts: Texts,
        labels: Iterable[Any],
        sample_weight: Iterable[float] | None = None,
        *,
        groups: Iterable[Any] | None = None,
        dev: tuple[Texts, Iterable[Any]] | None = None,
        unlabelled: Texts = (),
    ) -> "Classifier":
        """Train a calibrated model. If that is interrupted after the probe, the probe is the model.

        Parameters
        ----------
        texts : list, array, Series or DataFrame
            Strings. A DataFrame, or a list of dicts, gives several text columns. An abstract is a list of
            its sentences.
        labels : list, array or Series
            A label for each text. For several labels a text, a list for each, or a matrix of 0 and 1. For
            abstracts, a list with one for each sentence. A text whose label is None counts as unlabelled.
            If all are None, the model is made from the names in `label_words`.
        sample_weight : list or array
            Each text's weight in the loss.
        groups : list or array
            Each text's patient. A patient's texts stay together when rows are set aside to calibrate.
        dev : (texts, labels)
            Rows on which to choose the best epoch and to calibrate.
        unlabelled : list
            More text of the same kind, which the model learns from by self-training.
        """
        recipe = self._recipe()
        given = labelled_documents(
            texts, labels, options=ReadOptions(label_separator=recipe.data.label_separator)
        )
        given = given._replace(documents=with_weights_and_groups(given.documents, sample_weight, groups))
        plan = make_plan(recipe, given_splits(given, dev, unlabelled, recipe))

        named = {label_name(label): label for label in self.label_words or ()}
        values = given.values or (named if list(plan.target.labels) == sorted(named) else {})

        def adopt(model: Model) -> None:
            self.model_, manifest, self._unseen = model, model.manifest, Answered()
            if values and not any(isinstance(value, str) for value in values.values()):
                manifest.classes = [values[label] for label in plan.target.labels]
            manifest.indicator = [label_name(column) for column in given.indicator or ()]

        with tempfile.TemporaryDirectory() as scratch:
            cache = ScoreCache(Path(scratch) if plan.splits.dev else None, Processes(recipe.device))
            fitted = fit(plan, cache, keep=adopt)
        adopt(fitted.model)
        self.history_, self.members_ = vars(fitted.history), member_scores(plan, fitted.members)
        self._unseen = unseen_answers(plan, fitted.answers, fitted.members)
        if plan.splits.only_names:
            logger.warning("%s %s", UNMEASURED, UNCALIBRATED)
        elif not self.model_.is_calibrated and recipe.data.calibration != 0:
            logger.warning("The model is not calibrated: too few rows could be set aside for that.")
        return self

    @property
    def classes_(self) -> np.ndarray:
        if names := (manifest := self._model().manifest).indicator:
            return np.array(names, type(manifest.classes[0]) if manifest.classes else str)
        return np.sort(self._classes())

    def predict(self, texts: Texts) -> Any:
        """An array with a label for each text, and None for one that is empty or unreadable.

        With several labels, a list for each text; or a matrix of 0 and 1, if `fit` was given one.
        For abstracts, an array for each.
        """
        model, predictions = self._model(), list(self._model().predict(self._documents(texts)))
        manifest, classes = model.manifest, self._classes()
        if manifest.indicator:
            return np.array([[name in p.labels for name in manifest.indicator] for p in predictions], int)
        value_of = dict(zip(manifest.labels, classes.tolist(), strict=True))
        values = [[value_of.get(label or "") for label in p.labels] for p in predictions]

        def as_array(labels: list[Any]) -> np.ndarray:
            return np.array(labels, object if None in labels else classes.dtype)

        if manifest.several_labels:
            return values
        if manifest.abstracts:
            return list(map(as_array, values))
        return as_array([next(iter(own), None) for own in values])

    def predict_proba(self, texts: Texts) -> Any:
        """[texts, classes], with NaN for an empty or unreadable text; for abstracts, a list of arrays."""
        model, documents = self._model(), self._documents(texts)
        probabilities, _, notes = model.answers(documents)
        probabilities[notes == UNREADABLE] = np.nan
        if names := model.manifest.indicator:
            # In the order of the matrix. A column of zeros was never learnt.
            by_name = dict(zip(model.manifest.labels, probabilities.T, strict=True))
            probabilities = np.stack([by_name.get(name, 0 * probabilities[:, 0]) for name in names], 1)
        else:
            probabilities = probabilities[:, np.argsort(self._classes())]
        counts = np.array([len(document.segments) for document in documents], int)
        if model.manifest.abstracts:
            return np.split(probabilities, offsets(counts)[1:])[:-1]
        rows = np.full((len(documents), probabilities.shape[1]), np.nan)
        rows[counts > 0] = probabilities
        return rows

    def label(
        self, texts: Texts, *, probabilities: bool = False, rank_by: Any = None, explain: bool = False
    ) -> list[dict[str, Any]]:
        """The records that `medcls predict` writes: with scores, notes and, for abstracts, the sentences.

        Parameters
        ----------
        texts : list, array, Series or DataFrame
            A record's "id" is its text's position among them, counted from 1.
        probabilities : bool
            Add every label's probability, as "probabilities".
        rank_by : a label
            Put the texts likeliest to have this label first, each with its "rank" and that probability.
        explain : bool
            Add the words that moved each answer, as "explanation". It is much slower.
        """
        model, documents = self._model(), self._documents(texts)
        name = None if rank_by is None else label_name(rank_by)
        name, shown = labels_to_show(model.manifest.labels, probabilities, name)
        predictions = model.predict(documents, shown)
        if explain:
            predictions = (explained(model, prediction) for prediction in predictions)
        return list(map(as_record, ranked(predictions, name) if name else predictions))

    def review(self, texts: Texts, labels: Iterable[Any]) -> list[dict[str, Any]]:
        """Every text, in the order of review.xlsx: probable mistakes, then those most worth labelling.

        Each record has the text's "index" among those given, from 0, the "reason" to look at it if there is
        one, and the model's answer as the method `label` gives it.

        Parameters
        ----------
        texts, labels
            As in `fit`, with None for a text that has no label yet.
        """
        if (model := self._model()).manifest.abstracts:
            raise MedclsError("A review is of whole texts, and this model labels the sentences of abstracts.")
        return [
            {"index": row, **(as_record(prediction) if prediction else {}), "reason": reason}
            for row, prediction, reason in review(
                model, self._labelled(texts, labels), getattr(self, "_unseen", {})
            )
        ]

    def score(self, texts: Texts, labels: Iterable[Any], sample_weight: Any = None) -> float:
        """Accuracy: for abstracts over the sentences; with several labels, the share wholly right."""
        model, manifest, rows = self._model(), self._model().manifest, self._labelled(texts, labels)
        rows = [row for row in with_weights_and_groups(rows, sample_weight, None) if row.is_labelled]
        right: list[bool] = []
        weights: list[float] = []
        for prediction in model.predict(rows):
            true, chosen = (
                [label and label_key(label) for label in own]
                for own in (prediction.document.labels, prediction.labels)
            )
            hits = (
                [set(true) == set(chosen) and UNREADABLE not in prediction.notes]
                if manifest.several_labels
                else [t == c for t, c in zip(true, chosen, strict=True) if t]
            )
            right += hits
            weights += [prediction.document.weight] * len(hits)
        if not right:
            raise MedclsError("No text has a label to be scored against.")
        return float(np.average(right, weights=weights))

    def compare(
        self,
        other: "Classifier",
        texts: Texts,
        labels: Iterable[Any],
        *,
        groups: Iterable[Any] | None = None,
        rank_by: Any = None,
        keep_seen: bool = False,
    ) -> dict[str, Any]:
        """This model against another on the same texts, as `medcls evaluate --against --json` gives it.

        "scores" has each score of both, their difference and its 95% interval. "changed" lists the texts
        whose answer differs.

        Parameters
        ----------
        other : Classifier
            A trained model for the same task.
        texts, labels, groups
            As in `fit`. An interval allows for a patient's texts being alike.
        rank_by : a label
            Compare AUC and average precision for this label. With two classes it need not be given.
        keep_seen : bool
            Also score the texts that either model was trained on.
        """
        if not isinstance(other, Classifier):
            raise MedclsError(
                f"other is a {type(other).__name__}. Give a Classifier, or medcls.load(folder)."
            )
        one, two = self._model(), other._model()
        texts = list(texts) if isinstance(texts, Iterator) else texts  # each model reads them
        rows = with_weights_and_groups(self._labelled(texts, labels), None, groups)
        name = None if rank_by is None else label_name(rank_by)
        return compare_texts(one, two, rows, other._documents(texts), name, keep_seen=keep_seen)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With `deep`, each of `settings` is there too, as `settings__train__freeze`."""
        nested = dotted(self.settings or {}, "settings") if deep else ()
        return super().get_params(deep) | {
            f"settings__{key.replace('.', '__')}": value for key, value in nested
        }

    def set_params(self, **params: Any) -> "Classifier":
        """Also takes `settings__train__freeze=6`, or just `train__freeze=6`."""
        super().set_params(**{name: value for name, value in params.items() if "__" not in name})
        for name in (name for name in params if "__" in name):
            key = name.removeprefix("settings__").replace("__", ".")
            if key in (*MODEL_KEYS, *(f"train.{own}" for own in TRAIN_KEYS)):  # or the parameter would win
                setattr(self, key.removeprefix("train."), params[name])
            else:  # a new dict, since the old one is the caller's
                self.settings = dict(dotted({**(self.settings or {}), key: params[name]}, "settings"))
        return self

    def save(self, folder: str | Path) -> None:
        """Write the model to a new folder, for `medcls.load` and `medcls predict`."""
        self._model().save(user_path(folder))

    def __getstate__(self) -> dict[str, Any]:
        """Pickles and deep copies carry a trained model as the files that `save` writes."""
        state = dict(vars(self))
        if "model_" in state:
            with tempfile.TemporaryDirectory() as scratch:
                self.save(folder := Path(scratch, "model"))
                state["model_"] = {path.name: path.read_bytes() for path in folder.iterdir()}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "model_" in state:
            with tempfile.TemporaryDirectory() as scratch:
                for name, content in state["model_"].items():
                    Path(scratch, name).write_bytes(content)
                recipe = self._recipe()
                self.model_ = load_model(Path(scratch), recipe.device, recipe.precision)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This Classifier is not trained: call fit, or use medcls.load.")
        return self.model_

    def _documents(self, texts: Texts) -> list[Document]:
        manifest = self._model().manifest
        return list(to_documents(texts, manifest.abstracts, manifest.text_columns))

    def _labelled(self, texts: Texts, labels: Iterable[Any]) -> list[Document]:
        manifest = self._model().manifest
        options = ReadOptions(familiar=manifest.columns)
        return labelled_documents(
            texts, labels, manifest.abstracts, manifest.text_columns, manifest.indicator, options
        ).documents

    def _classes(self) -> np.ndarray:
        manifest = self._model().manifest
        return np.array(manifest.classes or manifest.labels)

    def _recipe(self) -> Recipe:
        given = {key: getattr(self, key) for key in MODEL_KEYS}
        given |= {f"train.{key}": getattr(self, key) for key in TRAIN_KEYS}
        if isinstance(self.label_words, Mapping):
            given["label_words"] = {label_name(label): words for label, words in self.label_words.items()}
        chosen = {key: value for key, value in given.items() if value is not None}
        recipe = make_recipe(
            {"small_data": True, "head": "auto"}, self.settings or {}, chosen, name="Classifier"
        )
        if recipe.out or recipe.data.model_fields_set - {"calibration", "label_separator"}:
            raise MedclsError(
                "Classifier trains on what `fit` is given; data.* and out belong to medcls.run."
            )
        return recipe


def load(folder: str | Path, *, device: str = "auto", precision: str = "auto") -> Classifier:
    """Open a run folder, a saved model, an export or "roles". Nothing in the folder is executed."""
    model = load_model(user_path(folder), device, precision)
    settings: dict[str, Any] = {"small_data": False, **model.manifest.recipe}
    settings |= {"device": device, "precision": precision}
    if not settings.get("teaching", {}).get("members"):
        settings.pop("teaching", None)  # it was for a teacher, which the folder does not name
    settings.pop("labels", None)  # `fit` will be given them
    settings["train"] = dict(settings["train"])
    given = {key: settings.pop(key) for key in MODEL_KEYS} | {
        key: settings["train"].pop(key) for key in TRAIN_KEYS
    }
    classifier = Classifier(**given, settings=settings)
    classifier.model_ = model
    return classifier
