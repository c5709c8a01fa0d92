"""A linear model over TF-IDF vectors: scoring, saving and loading."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from medcls.data import Document
from medcls.errors import MedclsError
from medcls.inference import Manifest
from medcls.models.tfidf.features import Features
from medcls.targets import Scores

TERMS_FILE, WEIGHTS_FILE = "terms.json", "model.safetensors"
DOCUMENTS_AT_ONCE = 2048


@dataclass
class TfidfScorer:
    features: Features
    weight: np.ndarray  # [features, labels]
    bias: np.ndarray  # [labels]

    def scores(self, documents: Sequence[Document]) -> Scores:
        documents = [document for document in documents if document.segments]
        scores = [np.empty((0, len(self.bias)), np.float32)]
        for start in range(0, len(documents), DOCUMENTS_AT_ONCE):
            vectors = self.features.of(documents[start : start + DOCUMENTS_AT_ONCE])
            scores.append(vectors.astype(np.float32) @ self.weight + self.bias)
        return Scores.of(np.concatenate(scores))

    def save(self, folder: Path) -> None:
        views = self.features.views
        terms = {name: view.get_feature_names_out().tolist() for name, view in views.items()}
        (folder / TERMS_FILE).write_text(json.dumps(terms), encoding="utf-8")
        idf = {name: view.idf_ for name, view in views.items()}
        (folder / WEIGHTS_FILE).write_bytes(save({"weight": self.weight, "bias": self.bias, **idf}))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "TfidfScorer":
        try:
            terms, tensors = json.loads((folder / TERMS_FILE).read_bytes()), load_file(folder / WEIGHTS_FILE)
            features = Features.restore(terms, tensors, manifest.abstracts)
            scorer = cls(features, tensors["weight"], tensors["bias"])
            scorer.scores([Document("", ("a",))]).values.reshape(len(manifest.labels))  # do they fit?
        except (FileNotFoundError, SafetensorError, ValueError, KeyError, TypeError, AttributeError):
            raise MedclsError(
                f"{TERMS_FILE} or {WEIGHTS_FILE} in {folder} is missing or damaged. Copy the model again."
            ) from None
        return scorer
