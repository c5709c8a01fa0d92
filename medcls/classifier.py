"""The public estimator, after scikit-learn's conventions."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from medcls.data import as_record, unify_labels
from medcls.data.labels import label_key
from medcls.data.memory import label_name, labelled_documents, to_documents
from medcls.errors import MedclsError
from medcls.families.saved import load_model
from medcls.files import user_path
from medcls.fitting import ScoreCache, make_plan
from medcls.fitting.fit import fit
from medcls.inference import Model
from medcls.prompts.packing import offsets
from medcls.recipe import Recipe, make_recipe
from medcls.training.distributed import Processes
from medcls.training.plan import Splits

Texts = Iterable[str | Sequence[str] | None]
MODEL_KEYS = ("backbone", "head", "template", "label_words", "max_length", "seed")
TRAIN_KEYS = ("epochs", "lr", "batch_size")


class Classifier(ClassifierMixin, BaseEstimator):
    """Classifies texts, or each sentence of abstracts.

    Each parameter is the recipe key of that name, and None chooses it from the data. `settings` takes
    any other key outside `data`, such as `{"train.freeze": 6}`.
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
        *,
        dev: tuple[Texts, Iterable[Any]] | None = None,
        unlabelled: Texts = (),
    ) -> "Classifier":
        """Train on every text. For abstracts, each text is a list of sentences and each label a list.

        `dev` is `(texts, labels)` on which to choose the best epoch and calibrate the scores. `unlabelled`
        is more text of the same kind, which the model learns from by self-training.
        """
        recipe = self._recipe()
        if dev is not None and not (isinstance(dev, tuple) and len(dev) == 2):
            raise MedclsError("dev is a pair: dev=(texts, labels).")
        train, values = labelled_documents(texts, labels)
        more = list(to_documents(unlabelled, train[0].is_abstract))
        plan = make_plan(
            recipe, Splits(unify_labels(train), labelled_documents(*dev)[0] if dev else [], (), more)
        )
        with tempfile.TemporaryDirectory() as scratch:
            self.model_, _, _ = fit(
                plan, ScoreCache(Path(scratch) if dev else None, Processes(recipe.device))
            )
        if not any(isinstance(value, str) for value in values.values()):
            self.model_.manifest.classes = [values[label] for label in plan.target.labels]
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted: the columns of `predict_proba`."""
        return np.sort(self._classes())

    def predict(self, texts: Texts) -> Any:
        """An array with a label for each text (None for an empty one); for abstracts, a list of arrays."""
        probabilities = self.predict_proba(texts)
        if isinstance(probabilities, list):
            return [self.classes_[rows.argmax(1)] for rows in probabilities]
        labels, empty = self.classes_[probabilities.argmax(1)], np.isnan(probabilities[:, 0])
        return np.where(empty, np.array(None), labels) if empty.any() else labels

    def predict_proba(self, texts: Texts) -> Any:
        """[texts, classes], with NaN for an empty text; for abstracts, a list of [sentences, classes]."""
        model = self._model()
        documents = list(to_documents(texts, model.manifest.abstracts))
        probabilities = model.probabilities(documents)[:, np.argsort(self._classes())]
        counts = np.array([len(document.segments) for document in documents], int)
        if model.manifest.abstracts:
            return np.split(probabilities, offsets(counts)[1:])[:-1]
        rows = np.full((len(documents), probabilities.shape[1]), np.nan)
        rows[counts > 0] = probabilities
        return rows

    def label(self, texts: Texts) -> list[dict[str, Any]]:
        """The records that `medcls predict` writes: with scores, and for abstracts with the sentences."""
        model = self._model()
        return [
            as_record(prediction)
            for prediction in model.predict(to_documents(texts, model.manifest.abstracts))
        ]

    def score(self, texts: Texts, labels: Iterable[Any], sample_weight: Any = None) -> float:
        """Accuracy; for abstracts, over the sentences."""
        model, documents = self._model(), labelled_documents(texts, labels)[0]
        pairs = (zip(p.document.labels, p.labels, strict=True) for p in model.predict(documents))
        right = [label_key(true) == label_key(chosen) for pair in pairs for true, chosen in pair if true]
        return float(np.average(right, weights=sample_weight))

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

    def _classes(self) -> np.ndarray:
        manifest = self._model().manifest
        return np.array(manifest.classes or manifest.labels)

    def _recipe(self) -> Recipe:
        given = {key: getattr(self, key) for key in MODEL_KEYS}
        given |= {f"train.{key}": getattr(self, key) for key in TRAIN_KEYS}
        if isinstance(self.label_words, Mapping):
            given["label_words"] = {label_name(label): words for label, words in self.label_words.items()}
        chosen = {key: value for key, value in given.items() if value is not None}
        recipe = make_recipe({"small_data": True}, self.settings or {}, chosen, name="Classifier")
        if recipe.model_fields_set & {"data", "out"}:
            raise MedclsError(
                "Classifier trains on what `fit` is given; data.* and out belong to medcls.run."
            )
        return recipe


def load(folder: str | Path, *, device: str = "auto", precision: str = "auto") -> Classifier:
    """Open a run folder or a saved model. Nothing in the folder is executed."""
    model = load_model(user_path(folder), device, precision)
    settings: dict[str, Any] = {"small_data": False, **model.manifest.recipe}
    settings |= {"device": device, "precision": precision}
    if not settings.get("teaching", {}).get(
        "members"
    ):  # it was for a teacher, which the folder does not name
        settings.pop("teaching", None)
    settings["train"] = dict(settings["train"])
    given = {key: settings.pop(key) for key in MODEL_KEYS} | {
        key: settings["train"].pop(key) for key in TRAIN_KEYS
    }
    classifier = Classifier(**given, settings=settings)
    classifier.model_ = model
    return classifier
