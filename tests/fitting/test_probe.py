import json
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import medcls
from medcls import Classifier, MedclsError
from medcls.data import read_labelled
from medcls.inference.probe import Features, count_ngrams
from medcls.inference.sparse import SparseRows
from medcls.targets import Calibration, Scores, make_target
from medcls.training import logistic, probe_fit
from medcls.training.features import FittingFeatures
from tests.conftest import CUES

SAMPLES = Path(medcls.__file__).parent / "samples"


@pytest.fixture
def probe(checkpoint):
    def make(kind="ernie_health", **options):
        settings = {"precision": "fp32"} | options.pop("settings", {})
        return Classifier(checkpoint(kind), **{"head": "probe", "settings": settings} | options)

    return make


def run(checkpoint, folder, **settings):
    return medcls.run("own_data", {"backbone": checkpoint(), "head": "probe", "out": folder} | settings)


def write(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


@given(st.lists(st.lists(st.integers(0, 250_000), max_size=6), min_size=1, max_size=5))
def test_ngrams_never_reach_across_texts(texts):
    def counts(some):
        tokens = np.array([token for text in some for token in text], np.int32)
        return count_ngrams(tokens, np.repeat(range(len(some)), list(map(len, some))), len(some))

    together, alone = counts(texts), SparseRows.stack([counts([text]) for text in texts])
    assert all(np.array_equal(value, getattr(alone, name)) for name, value in vars(together).items())
    totals = np.bincount(together.rows, together.values, len(texts))
    assert totals.tolist() == [max(0, 2 * len(text) - 1) for text in texts]


@pytest.mark.parametrize("seed", range(5))
def test_the_sparse_product_is_scipys(seed, monkeypatch):
    monkeypatch.setattr("medcls.inference.sparse.NUMBERS_AT_ONCE", 20)
    matrix = sparse.random(40, 9, 0.2, "csr", np.float32, seed)  # some rows are empty
    dense = np.random.default_rng(seed).normal(size=(9, 3)).astype(np.float32)
    ours = SparseRows(matrix.data, matrix.indices, np.diff(matrix.indptr), 9)
    assert np.allclose(ours @ dense, matrix @ dense, atol=1e-6)


def test_it_learns_is_calibrated_and_keeps_no_text(probe, queries, tmp_path):
    texts, labels = queries
    fitted = probe().fit(texts[:60], labels[:60])
    assert fitted.score(texts[60:], labels[60:]) > 0.95 and fitted.model_.is_calibrated
    fitted.save(tmp_path / "model")
    again = medcls.load(tmp_path / "model", precision="fp32")
    assert np.allclose(again.predict_proba(texts), fitted.predict_proba(texts), atol=1e-5)
    assert np.allclose(again.predict_proba(texts[:1]), fitted.predict_proba(texts)[:1], atol=1e-4)
    saved = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir())
    assert not any(text.encode() in saved for text in texts)


@pytest.mark.parametrize("block", [2000, 50])
def test_its_score_is_chance_where_only_the_patient_tells_the_label(checkpoint, tmp_path, monkeypatch, block):
    monkeypatch.setattr(probe_fit, "BLOCK", block)
    draw, letters = random.Random(0), "头痛发热咳嗽腹泻孩子老人今天吃药价钱挂号"
    patients = [("".join(draw.choices(letters, k=6)), draw.choice(["甲类", "乙类"])) for _ in range(40)]
    rows = [
        (habit + "".join(draw.choices(letters, k=6)), label, f"p{number}")
        for number, (habit, label) in enumerate(patients)
        for _ in range(4)
    ]
    loose = write(tmp_path / "loose.csv", [("text", "label"), *(row[:2] for row in rows)])
    grouped = write(tmp_path / "grouped.csv", [("text", "label", "patient_id"), *rows])
    assert run(checkpoint, tmp_path / "a", **{"data.train": loose})["accuracy"] > 0.8
    assert run(checkpoint, tmp_path / "b", **{"data.train": grouped})["accuracy"] < 0.68


def test_a_large_set_is_read_in_blocks(probe, queries, monkeypatch):
    sizes, features = [], probe_fit.Probe.features
    monkeypatch.setattr(probe_fit, "BLOCK", 25)
    monkeypatch.setattr(
        probe_fit.Probe, "features", lambda *x: sizes.append(len(x[1].states)) or features(*x)
    )
    fitted = probe().fit(queries[0][:90], queries[1][:90])
    assert max(sizes) < 30 and fitted.score(queries[0][90:], queries[1][90:]) > 0.95


@pytest.mark.parametrize("several", [False, True])
def test_the_regression_in_blocks_is_scikit_learns(monkeypatch, several):
    monkeypatch.setattr(logistic, "TOLERANCE", 1e-4)
    draw, rows = np.random.default_rng(0), np.split(np.arange(90), 3)
    x, emphasis = draw.normal(size=(90, 5)).astype(np.float32), draw.integers(0, 3, 90).astype(float)
    noisy = x[:, :3] + draw.normal(size=(90, 3))
    truth = (noisy > 0.5).astype(int) if several else noisy.argmax(1)
    blocks = [FittingFeatures(Features.of([x[own]], np.ones(30, int), abstracts=False)) for own in rows]
    target = make_target(["a", "b", "c"], abstracts=False, several_labels=several)
    start = np.zeros((5, 1, 3), np.float32)
    weights, bias = logistic.Logistic(
        blocks, rows, target, target.indicator(truth), start[:, :, :1] + 2, start
    ).fit(emphasis)
    found = target.answer(Scores.of(x @ weights[:, 0] + bias), Calibration()).probabilities

    def reference(labels):
        return LogisticRegression(tol=1e-8).fit(x, labels, 2 * emphasis).predict_proba(x)

    wanted = np.transpose([reference(own)[:, 1] for own in truth.T]) if several else reference(truth)
    assert np.allclose(found, wanted, atol=0.01)


def test_several_labels(probe, queries):
    texts = [one + other for one, other in zip(queries[0][:90], queries[0][::-1], strict=False)]
    labels = [sorted({one, other}) for one, other in zip(queries[1][:90], queries[1][::-1], strict=False)]
    assert probe().fit(texts[:60], labels[:60]).score(texts[60:], labels[60:]) > 0.9


def test_a_sentence_is_read_with_its_place_and_its_neighbours(probe):
    abstracts = read_labelled(SAMPLES / "abstracts_train.txt")
    fitted = probe("bert").fit([list(d.segments) for d in abstracts], [list(d.labels) for d in abstracts])
    (alike,) = fitted.predict([["The study is about pain."] * 8])
    assert alike[0] in ("BACKGROUND", "OBJECTIVE") and alike[-1] == "CONCLUSIONS"
    together = fitted.predict_proba([list(d.segments) for d in abstracts[:3]])
    assert np.allclose(together[1], fitted.predict_proba([list(abstracts[1].segments)])[0], atol=1e-4)


def test_a_pair_is_compared(probe):
    draw = random.Random(0)
    texts = ["".join(draw.sample("头痛发热咳嗽腹泻孩子老人今天", 3)) * 2 for _ in range(160)]
    pairs = [{"text_a": text, "text_b": text if at % 2 else texts[at - 1]} for at, text in enumerate(texts)]
    labels = ["same" if at % 2 else "other" for at in range(160)]
    assert probe().fit(pairs[:100], labels[:100]).score(pairs[100:], labels[100:]) > 0.9


def test_a_long_text_is_read_to_its_end(probe, queries):
    fitted = probe(max_length=16).fit(["今天" * 20 + text for text in queries[0]], queries[1])
    assert fitted.predict(["今天" * 40 + cue for cue in CUES.values()]).tolist() == list(CUES)


def test_names_help_a_label_with_one_example(probe, queries):
    rare = "咳嗽发热"
    texts, labels = [*queries[0][:30], "今天老人"], [*queries[1][:30], rare]
    named = probe(label_words=CUES).fit(texts, labels)
    coded = probe(label_words={rare: "孩子", **CUES}).fit(texts, labels)
    column = list(named.classes_).index(rare)
    assert named.predict_proba([rare])[0, column] > 2 * coded.predict_proba([rare])[0, column]


@pytest.mark.parametrize("source", ["data.unlabelled", "data.train", None])
def test_no_labels_at_all(checkpoint, queries, tmp_path, cli, source):
    file = write(tmp_path / "texts.csv", [("text", "label"), *((text, "") for text in queries[0])])
    given = [f"{source}={file}"] if source else []
    phrases = f"label_phrases={json.dumps({label: [cue] for label, cue in CUES.items()}, ensure_ascii=False)}"
    code, out, _ = cli("run", "own_data", f"backbone={checkpoint()}", f"out={tmp_path}/run", phrases, *given)
    assert code == 0 and "unmeasured" in out and "unmeasured" in (tmp_path / "run/report.html").read_text()
    assert medcls.load(tmp_path / "run").score(*queries) > 0.8


def test_names_alone_are_scored_on_a_test_file(checkpoint, tmp_path, queries):
    test = write(
        tmp_path / "test.csv", [("text", "label"), *((t, CUES[x]) for t, x in zip(*queries, strict=True))]
    )
    metrics = run(checkpoint, tmp_path / "run", labels=list(CUES.values()), **{"data.test": test})
    assert metrics["count"] == 120 and metrics["accuracy"] > 0.8 and not metrics["calibrated"]


def test_the_classifier_takes_names_alone(probe, queries, caplog):
    fitted = probe(head=None, label_words=CUES).fit(queries[0], [None] * 120)
    assert fitted.score(*queries) > 0.8 and "unmeasured" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": ["one"]}, "at least two labels"),
        ({"labels": ["one", "two"], "head": "mlm"}, "needs labelled texts"),
        ({"labels": ["one", "two"], "data.holdout": 0.2}, "nothing can be set aside"),
        ({"labels": ["one", "two"], "data.train": SAMPLES / "queries_train.csv"}, "has labels"),
        (
            {"labels": ["a", "b"], "data.train": SAMPLES / "queries_train.csv", "data.label_column": "no"},
            "'no'",
        ),
        ({"data.train": SAMPLES / "queries_new.txt", "label_words": CUES}, "header row"),
    ],
)
def test_refusals(checkpoint, tmp_path, settings, message):
    with pytest.raises(MedclsError, match=message):
        run(checkpoint, tmp_path / "run", **settings)


def test_an_unreadable_text_is_not_scored(checkpoint, table, tmp_path):
    test = write(
        tmp_path / "test.csv", [("主诉", "科室"), ("老人吃药吃药", "治疗方案"), ("болит голова", "治疗方案")]
    )
    metrics = run(checkpoint, tmp_path / "run", **{"data.train": table, "data.test": test})
    assert (metrics["count"], metrics["unreadable"]) == (1, 1)
