import doctest
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import medcls
from medcls import Classifier, MedclsError
from medcls.data import locate, read_labelled
from tests import tiny


@pytest.fixture(scope="module")
def fitted(checkpoint, queries):
    return Classifier(checkpoint(), template="{text}的意图是{label}", epochs=15, lr=3e-3).fit(*queries)


@pytest.fixture(scope="module")
def sentence_model(checkpoint):
    documents = read_labelled(locate("sample_abstracts", None).train)
    model = Classifier(checkpoint("bert"), epochs=1, settings={"transitions": 0.5})
    return model.fit([d.segments for d in documents], [d.labels for d in documents])


@pytest.mark.parametrize("kind", tiny.KINDS)
@pytest.mark.parametrize("head", ["mts", "mlm", "linear"])
def test_each_head_learns_on_each_kind_of_backbone(checkpoint, queries, kind, head):
    texts, labels = queries
    model = Classifier(checkpoint(kind), head=head, epochs=20, lr=3e-3, settings={"data.calibration": 0}).fit(
        texts[:90], labels[:90]
    )
    assert model.score(texts[90:], labels[90:]) > 0.85


def test_an_untrained_mlm_head_scores_as_paddlenlps_masked_lm(checkpoint):
    from medcls.compute import paddle
    from medcls.models.backbones import load_backbone
    from medcls.models.ernie_health import ErnieHealth

    backbone, electra = (
        load_backbone(checkpoint("bert")),
        ErnieHealth(checkpoint("bert")).discriminator.electra,
    )
    weights, (head, ache, first, second) = backbone.weights, backbone.tokenizer.encode("头痛乙甲").ids
    ids = [backbone.special["cls"], head, ache, backbone.special["mask"], backbone.special["sep"]]
    hidden = (
        electra(paddle.to_tensor([ids]))[0, 3].numpy() @ weights["mlm.dense.weight"]
        + weights["mlm.dense.bias"]
    )
    hidden = paddle.nn.functional.gelu(paddle.to_tensor(hidden)).numpy()
    hidden = (hidden - hidden.mean()) / hidden.std() * weights["mlm.norm.weight"] + weights["mlm.norm.bias"]
    odds = np.exp(weights["embeddings.word_embeddings.weight"] @ hidden + weights["mlm.bias"])[
        [first, second]
    ]
    model = Classifier(
        checkpoint("bert"),
        head="mlm",
        template="{text}{label}",
        epochs=1,
        lr=1e-12,
        settings={"precision": "fp32"},
    )
    assert np.allclose(
        model.fit(["一", "二"], ["乙", "甲"]).predict_proba(["头痛"]), odds / odds.sum(), atol=1e-4
    )


def test_codes_start_from_their_examples_and_keep_their_type(checkpoint, tmp_path):
    texts, labels = ["头痛发热", "咳嗽", "腹泻三天了"], [10, 2, 35]
    Classifier(checkpoint(), epochs=1, lr=1e-12).fit(texts, np.array(labels)).save(tmp_path / "model")
    loaded = medcls.load(tmp_path / "model", precision="fp32")
    assert loaded.classes_.tolist() == [2, 10, 35]
    assert loaded.score(texts, np.array(labels, float)[:, None]) == 1
    assert loaded.predict(texts).tolist() == labels  # with no training to speak of


def test_an_mlm_head_is_used_only_if_it_can_fill_in_words(checkpoint, queries, tmp_path, caplog):
    from safetensors.numpy import load_file, save_file

    from medcls.models.backbones import load_backbone

    trained = shutil.copytree(checkpoint("bert"), tmp_path / "trained")
    weights = load_file(trained / "model.safetensors")
    used = load_backbone(str(trained)).tokenizer.encode("".join(queries[0])).ids
    weights["cls.predictions.bias"][used] += 20  # it knows at least which words occur
    save_file(weights, trained / "model.safetensors")
    for backbone, transform in ((trained, "mlm"), (checkpoint("bert"), None)):
        model = Classifier(
            backbone, head="prompt", settings={"train.max_steps": 1, "data.calibration": 0}
        ).fit(*queries)
        assert model.model_.manifest.network["transform"] == transform
        assert ("cannot fill in masked words" in caplog.text) == (transform is None)


@pytest.mark.parametrize("head", ["mts", "tfidf"])
def test_sample_weights_settle_a_disagreement(checkpoint, head):
    texts, labels = ["头痛", "头痛", "发热", "咳嗽"] * 4, ["甲", "乙", "甲", "乙"] * 4
    model = Classifier(checkpoint(), head=head, epochs=20, lr=3e-3)
    for weights, winner in (([9, 1, 1, 1], "甲"), ([1, 9, 1, 1], "乙"), ([0, 1, 1, 1], "乙")):
        assert model.fit(texts, labels, weights * 4).predict(["头痛"]).tolist() == [winner]
    with pytest.raises(MedclsError, match="one value for each"):
        model.fit(texts, labels, [1])


def test_nested_settings_can_be_searched(checkpoint, queries):
    given = {"data.calibration": 0}
    grid = {"settings__train__lr": [1e-12, 3e-3], "settings__train__warmup": [0]}
    search = GridSearchCV(
        Classifier(checkpoint(), head="prompt", epochs=10, lr=1e-12, settings=given), grid, cv=2
    ).fit(*queries)
    best = search.best_estimator_
    assert (best.lr, best.get_params()["settings__train__warmup"], given) == (
        3e-3,
        0,
        {"data.calibration": 0},
    )
    assert len(best.history_["losses"]) == 80 and best.history_["losses"][-1] < best.history_["losses"][0]
    with pytest.raises(MedclsError, match=r"Did you mean train\.freeze"):
        best.set_params(settings__train__freez=1)


def test_help_explains_every_parameter_and_its_example_runs():
    assert all(f"\n    {name} : " in Classifier.__doc__ for name in Classifier().get_params())
    (example,) = doctest.DocTestFinder().find(Classifier, globs={"Classifier": Classifier})[:1]
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 2)


def test_rows_without_a_label_or_a_text_do_not_stop_fit(queries):
    texts, labels = queries
    model = Classifier(head="tfidf").fit([*texts, "头痛", None], [*labels, np.nan, labels[0]])
    assert model.classes_.tolist() == sorted(set(labels))


def test_unknown_patients_are_no_group_and_blank_labels_cannot_be_scored(queries):
    model = Classifier(head="tfidf").fit(*queries, groups=[np.nan, "unknown"] * 60)
    assert model.model_.is_calibrated and model.score(*queries) > 0.9
    with pytest.raises(MedclsError, match="No text has a label"):
        model.score(["头痛"], [None])
    with pytest.raises(MedclsError, match="dev has lists"):
        model.fit(*queries, dev=(["头痛"], [queries[1][:2]]))


def test_english_text_gets_an_english_template(checkpoint):
    model = Classifier(checkpoint("bert"), epochs=1).fit(["chest pain", "a rash"], ["heart", "skin"])
    assert model.model_.manifest.prompt.template.isascii()


def test_scikit_learn_conventions(fitted, queries):
    texts, labels = queries
    with pytest.raises(NotFittedError):
        clone(fitted).predict(texts)
    assert cross_val_score(fitted, texts, labels, cv=2).min() > 0.8
    probabilities = fitted.predict_proba(texts)
    assert np.allclose(probabilities.sum(1), 1)
    assert np.array_equal(fitted.classes_[probabilities.argmax(1)], fitted.predict(texts))
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(texts), probabilities)


@pytest.mark.parametrize("container", [np.array, iter, tuple, lambda texts: pd.Series(texts, index=[7, 3])])
def test_any_column_of_texts_will_do(fitted, container):
    assert fitted.predict(container(["头痛吃药", "咳嗽挂号"])).tolist() == ["治疗方案", "就医建议"]


def test_empty_texts_get_no_label_and_shift_nothing(fitted):
    assert fitted.predict([" ", "头痛吃药", None, np.nan, pd.NA]).tolist() == [
        None,
        "治疗方案",
        None,
        None,
        None,
    ]
    assert fitted.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("头痛", "甲乙", "one string"),
        ({"a": ["头"], "b": ["痛"]}, ["甲"], "one column"),
        (["头", "痛"], ["甲"], "2 texts and 1 labels"),
        (["头", "痛"], [None, None], "No text has a label"),
        (["头", 5], ["甲", "乙"], "not a string"),
        (["두통이 있어요", "기침"], ["甲", "乙"], "outside the backbone's vocabulary"),
        (["头", "痛"], ["甲", "甲"], "two classes"),
        ([["A.", "B."]], [["x"]], "2 sentences and 1 labels"),
    ],
)
def test_bad_input_is_refused(checkpoint, texts, labels, message):
    with pytest.raises(MedclsError, match=message):
        Classifier(checkpoint()).fit(texts, labels)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("auto", 0.02)])
def test_a_text_scores_the_same_alone_in_a_batch_and_after_loading(
    fitted, queries, tmp_path, precision, tolerance
):
    fitted.save(tmp_path / "model")
    loaded, texts = medcls.load(tmp_path / "model", precision=precision), [*queries[0][:9], "痛" * 2000]
    together = loaded.predict_proba(texts)
    assert np.allclose(together, [loaded.predict_proba([text])[0] for text in texts], atol=tolerance)
    assert np.allclose(together, fitted.predict_proba(texts), atol=0.02)


def test_a_loaded_model_saves_whole_and_never_over_anything(fitted, tmp_path):
    fitted.save(tmp_path / "a")
    loaded, weights = medcls.load(tmp_path / "a"), (tmp_path / "a" / "model.safetensors").read_bytes()
    with pytest.raises(MedclsError, match="not empty"):
        loaded.save(tmp_path)
    shutil.rmtree(tmp_path / "a")
    loaded.save(tmp_path / "b")
    assert (tmp_path / "b" / "model.safetensors").read_bytes() == weights
    assert clone(loaded).get_params()["template"] == "{text}的意图是{label}"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("manifest.json", json.dumps({"format_version": 99}), "Upgrade medcls"),
        ("manifest.json", "{", "damaged"),
        ("model.safetensors", "cut short", "damaged"),
        ("tokenizer.json", "{", "tokenizer.json"),
    ],
)
def test_a_damaged_or_newer_model_is_named(fitted, tmp_path, name, content, message):
    fitted.save(tmp_path / "model")
    (tmp_path / "model" / name).write_text(content)
    with pytest.raises(MedclsError, match=message):
        medcls.load(tmp_path / "model")


def test_a_raw_abstract_is_split_and_labelled(sentence_model):
    (record,) = sentence_model.label(
        ["METHODS: We enrolled 40 adults. RESULTS: Pain fell (p = 0.03). It lasted."]
    )
    assert [s["text"] for s in record["sentences"]] == [
        "We enrolled 40 adults.",
        "Pain fell (p = 0.03).",
        "It lasted.",
    ]
    assert [len(labels) for labels in sentence_model.predict(["One. Two.", "", ["Three"]])] == [2, 0, 1]


def test_a_long_abstract_beside_a_short_one_loses_no_sentence(sentence_model):
    long, short = [f"Sentence number {number} of many." for number in range(60)], ["Pain fell.", "It lasted."]
    together = sentence_model.predict_proba([short, long, short])
    assert [len(rows) for rows in together] == [2, 60, 2]
    for rows, abstract in zip(together, (short, long, short), strict=True):
        assert np.allclose(rows, sentence_model.predict_proba([abstract])[0], atol=0.02)


def test_sentences_may_take_a_role_that_their_abstract_has_no_heading_for(checkpoint):
    # Most authors put their aim ("o") under Background.
    texts = [["b b", "o o", "r r"]] * 40
    labels = [["BACKGROUND", "OBJECTIVE" if number < 10 else "BACKGROUND", "RESULTS"] for number in range(40)]
    for loose, aim in ((False, "BACKGROUND"), (True, "OBJECTIVE")):
        model = Classifier(
            checkpoint("bert"),
            head="prompt",
            epochs=10,
            lr=3e-3,
            settings={"train.loose_headings": loose, "transitions": 0},
        )
        assert model.fit(texts, labels).predict(texts[:1])[0].tolist() == ["BACKGROUND", aim, "RESULTS"]


def test_threads_may_share_a_model(fitted, queries):
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(fitted.predict_proba, [queries[0]] * 8))
    assert np.allclose(found, fitted.predict_proba(queries[0]), atol=1e-4)
