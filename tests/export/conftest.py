import json
import shutil
from functools import cache
from pathlib import Path

import pytest

from medcls import Classifier, load
from medcls.data import read
from medcls.export import export_model

SAVED = Path(__file__).parents[1] / "saved_models"
SAMPLES = Path(__file__).parents[2] / "medcls" / "samples"
KINDS = {"onnx": {}, "int8": {"int8": True}, "paddle": {"format": "paddle"}}


@pytest.fixture(scope="session")
def sources(tmp_path_factory, checkpoint, queries):
    """Run folders: narrow embeddings for queries, and a joint template with a chain."""
    runs = {name: tmp_path_factory.mktemp(name) for name in ("queries", "abstracts")}
    classifier = Classifier(
        checkpoint("electra_small"), head="prompt", epochs=8, lr=3e-3, settings={"precision": "fp32"}
    )
    classifier.fit(*queries).save(runs["queries"] / "model")
    shutil.copytree(SAVED / "v1_abstracts", runs["abstracts"] / "model")
    abstracts = [
        list(document.segments) for document in read(SAMPLES / "abstracts_train.txt", abstracts=True)
    ]
    for name, texts in (("queries", queries[0]), ("abstracts", abstracts)):
        records = load(runs[name], precision="fp32").label(texts)
        (runs[name] / "predictions.jsonl").write_text(
            "".join(json.dumps(record) + "\n" for record in records)
        )
    return runs


@pytest.fixture(scope="session")
def exported(tmp_path_factory, sources):
    """exported(kind, source) is the folder of that export."""

    @cache
    def write(kind, source="queries"):
        export_model(sources[source], out := tmp_path_factory.mktemp(kind) / "export", **KINDS[kind])
        return out

    return write
