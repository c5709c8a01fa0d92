import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from medcls.data import Document
from medcls.errors import MedclsError
from medcls.families import tfidf
from medcls.families.saved import load_model
from medcls.targets import make_target

pytestmark = pytest.mark.filterwarnings("error")


def fit_tfidf(documents, labels, seed):
    return tfidf.fit_tfidf(documents, make_target(labels, abstracts=documents[0].is_abstract), seed)


def right_out_of_fold(documents, labels):
    target = make_target(labels)
    return tfidf.out_of_fold_scores(documents, target, 0).argmax(1) == target.truth(documents)


def queries(rows):
    return [Document(str(i), (text,), (label,)) for i, (text, label) in enumerate(rows)]


def predicted(model, *texts):
    return [p.labels[0] for p in model.predict(Document("", (text,)) for text in texts)]


ENDINGS = {"怎么治": "treat", "多少钱": "cost", "的原因": "cause"}
CHINESE = queries(
    (ill + end, label) for ill in ["感冒", "胃炎", "头痛", "哮喘", "痛风"] for end, label in ENDINGS.items()
)
LABELS = sorted(ENDINGS.values())
# Only the sentence before, which is context, tells the last one's label.
ABSTRACTS = [
    Document(str(i), (f"Trial {i}.", f"We gave {cue}.", "It ended."), (None, None, cue), True)
    for i, cue in enumerate(["aspirin", "insulin"] * 10)
]


def test_chinese_and_a_label_with_no_example():
    model = fit_tfidf(CHINESE, ["absent", *LABELS], 0)
    assert predicted(model, "肺炎怎么治", "手术多少钱") == ["treat", "cost"]
    assert model.probabilities([Document("", ("?",))])[0, 0] < 1e-9


def test_english_with_two_labels_matches_parts_of_words():
    rows = [(f"{word} {i}", word) for word in ("vaccination", "pricing") for i in range(5)]
    model = fit_tfidf(queries(rows), ["pricing", "vaccination"], 0)
    assert predicted(model, "Vaccines", "ＰＲＩＣＥＳ") == ["vaccination", "pricing"]


@pytest.mark.parametrize(
    "rows", [[("a", "x")], [("a", "x"), ("b", "y")], [("a", "x"), ("a", "x"), ("?", "y")]]
)
@pytest.mark.parametrize("abstracts", [False, True])
def test_labels_with_one_example(rows, abstracts):
    model = fit_tfidf([replace(d, is_abstract=abstracts) for d in queries(rows)], ["x", "y"], 0)
    assert predicted(model, *(text for text, _ in rows)) == [label for _, label in rows]


def test_nothing_labelled_is_refused():
    with pytest.raises(MedclsError, match="no labelled text"):
        fit_tfidf(queries([("a", None)]), ["x"], 0)


def test_neighbours_count_within_an_abstract_only():
    model = fit_tfidf(ABSTRACTS, ["aspirin", "insulin"], 0)
    assert [p.labels[-1] for p in model.predict(ABSTRACTS[:2])] == ["aspirin", "insulin"]
    documents = [ABSTRACTS[0], Document("empty", ()), ABSTRACTS[1]]
    assert np.allclose(
        model.scores(documents).values, np.concatenate([model.scores([d]).values for d in documents])
    )


def test_random_labels_are_neither_recalled_out_of_fold_nor_trusted():
    draw = random.Random(0)
    documents = queries([(f"{draw.getrandbits(64):x}", draw.choice("xy")) for _ in range(200)] * 2)
    assert right_out_of_fold(documents, ["x", "y"]).mean() < 0.65
    unseen = queries((f"{draw.getrandbits(64):x}", None) for _ in range(100))
    assert fit_tfidf(documents, ["x", "y"], 0).probabilities(unseen).max(1).mean() < 0.6


def test_out_of_fold_scores_keep_the_order():
    assert right_out_of_fold(CHINESE, LABELS).all()


def test_a_large_set_is_sampled_and_keeps_its_rare_label(monkeypatch):
    monkeypatch.setattr(tfidf, "MAX_SEGMENTS", 20)
    documents = queries([*((chr(0x4E00 + i), "common") for i in range(200)), ("罕", "rare")])
    model = fit_tfidf(documents, ["common", "rare"], 0)
    assert len(model.scorer.weight) == 21
    assert predicted(model, "罕") == ["rare"]


@pytest.mark.parametrize(("documents", "labels"), [(CHINESE, LABELS), (ABSTRACTS, ["aspirin", "insulin"])])
def test_a_saved_model_predicts_the_same(tmp_path, documents, labels):
    model = fit_tfidf(documents, labels, 0)
    model.save(tmp_path / "a")
    load_model(tmp_path / "a").save(tmp_path / "b")
    assert np.allclose(load_model(tmp_path / "b").probabilities(documents), model.probabilities(documents))


def test_loading_needs_no_paddle(tmp_path):
    fit_tfidf(CHINESE, LABELS, 0).save(tmp_path / "m")
    code = (
        "import sys, pathlib; from medcls.families.saved import load_model;"
        "load_model(pathlib.Path(sys.argv[1])); sys.exit('paddle' in sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", code, tmp_path / "m"]) == 0


@pytest.mark.parametrize("name", ["terms.json", "model.safetensors"])
@pytest.mark.parametrize("content", ["", "[]", '{"characters": ["a"]}'])
def test_a_damaged_model_with_no_checksums_is_named(tmp_path, name, content):
    shutil.copytree(Path(__file__).parents[1] / "saved_models" / "v1_tfidf", tmp_path / "m")
    (tmp_path / "m" / name).write_text(content)
    with pytest.raises(MedclsError, match="damaged"):
        load_model(tmp_path / "m")
