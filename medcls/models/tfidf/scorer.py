"""A linear model over TF-IDF vectors: scoring, saving and loading."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from medcls.data import Document
from medcls.errors import MedclsError
from medcls.inference import Manifest
from medcls.inference.probe import save_arrays
from medcls.models.tfidf.features import Features, View
from medcls.targets import Scores

WEIGHTS_FILE = "model.safetensors"
TERMS_FILE = "terms.json"  # of format version 1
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
        tensors = {"weight": self.weight, "bias": self.bias}
        for view in self.features.views:
            tensors |= {view.name: view.idf, f"{view.name}.hashes": view.hashes}
        save_arrays(tensors, folder / WEIGHTS_FILE)
        if terms := {view.name: view.terms for view in self.features.views if view.terms}:
            (folder / TERMS_FILE).write_text(json.dumps(terms), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> "TfidfScorer":
        try:
            tensors = load_file(folder / WEIGHTS_FILE)
            if "views" not in manifest.network:
                terms = json.loads((folder / TERMS_FILE).read_bytes())
                views = [View(name, np.empty(0), tensors[name], terms[name]) for name in terms]
            else:
                views = [
                    View(name, tensors[f"{name}.hashes"], tensors[name]) for name in manifest.network["views"]
                ]
            features = Features(views, manifest.abstracts)
            scorer = cls(features, tensors["weight"], tensors["bias"])
            scorer.scores([Document("", ("a",))]).values.reshape(len(manifest.labels))  # do they fit?
        except (FileNotFoundError, SafetensorError, ValueError, LookupError, TypeError, AttributeError):
            raise MedclsError(f"A file of {folder} is missing or damaged. Copy the model again.") from None
        return scorer
