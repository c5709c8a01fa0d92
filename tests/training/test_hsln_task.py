from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import medcls
from medcls import samples
from medcls.compute import choose_ops, paddle
from medcls.data import Document, read_labelled
from medcls.families.saved import load_model
from medcls.fitting import ScoreCache, make_plan
from medcls.fitting.fit import fit
from medcls.recipe import make_recipe
from medcls.targets import make_target, target_of
from medcls.training import loop
from medcls.training.hsln_task import HslnTask
from medcls.training.plan import Splits

TRAIN, TEST = (Path(samples.__file__).with_name(f"abstracts_{split}.txt") for split in ("train", "test"))
DOCUMENTS = read_labelled(TRAIN)
SETTINGS = {"head": "hsln", "hsln.width": 16, "train.batch_size": 4, "train.lr": 0.01, "train.epochs": 2}


def trained(settings, precision="auto", dev=(), folder=None):
    plan = make_plan(make_recipe(SETTINGS, settings, {"precision": precision}), Splits(DOCUMENTS, dev))
    return fit(plan, ScoreCache(folder))[0]


@pytest.fixture(scope="module", params=[("lstm", "auto"), ("lstm", "fp32"), ("cnn", "auto")], ids="-".join)
def model(request):
    return trained({"hsln.encoder": request.param[0]}, request.param[1])


@pytest.mark.parametrize("encoder", ["lstm", "cnn"])
def test_a_run_learns(tmp_path, encoder):
    (recipe := tmp_path / "hsln.yaml").write_text(f"hsln: {{encoder: {encoder}}}")
    data = {"data.train": TRAIN, "data.dev": TRAIN, "data.test": TEST, "out": tmp_path / "run"}
    assert (
        medcls.run(recipe, SETTINGS | data | {"train.epochs": 15, "data.keep_seen": True})["accuracy"] > 0.7
    )
    assert np.ptp(load_model(tmp_path / "run").manifest.transitions.between) > 0.1


def test_a_saved_model_gives_the_same_scores(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model", "cpu", "fp32" if model.scorer.ops.precision == "fp32" else "auto")
    np.testing.assert_array_equal(loaded.probabilities(DOCUMENTS), model.probabilities(DOCUMENTS))


def test_scores_do_not_depend_on_the_batch(model):
    documents = [Document("none", ()), *DOCUMENTS[:5], Document("blank", ("", " ")), Document("one", ("A",))]
    alone = np.concatenate([model.probabilities([document]) for document in documents])
    assert len(alone) == sum(len(document.segments) for document in documents)
    np.testing.assert_allclose(model.probabilities(documents), alone, atol=2e-3, equal_nan=False)


def test_long_sentences_are_trimmed_and_long_abstracts_read_in_parts(model):
    scores, notes = model.scorer.scores(
        [Document("1", ("pain " * 50_000,)), Document("2", ("Pain fell.",) * 1024)]
    )
    assert scores.shape == (1025, 5) and notes.tolist() == ["cut"] + [""] * 1024
    np.testing.assert_allclose(scores[1:129], scores[-128:], atol=0.01, equal_nan=False)


@pytest.mark.parametrize("precision", ["auto", "fp32"])
@pytest.mark.parametrize("encoder", ["lstm", "cnn"])
def test_every_weight_gets_a_gradient_even_from_one_word(encoder, precision):
    documents = [Document("1", ("Pain",), ("A",), True), Document("2", ("Context",), (None,), True)]
    recipe, ops = make_recipe(SETTINGS, {"hsln.encoder": encoder}), choose_ops("cpu", precision)
    with ops.session():
        task, noise = (
            HslnTask(recipe, documents, make_target(["A", "B"], abstracts=True), ops),
            np.random.default_rng(0),
        )
        task.loss(task.upload(task.examples(np.arange(len(task)), noise)[0]), noise).backward()
    assert len(task) == 1
    assert [name for name, weight in task.network.named_parameters() if weight.grad is None] == ["vectors"]


def test_context_sentences_are_not_counted_as_labels():
    documents = [replace(document, labels=(None, *document.labels[1:])) for document in DOCUMENTS]
    task = HslnTask(make_recipe(SETTINGS), documents, target_of(DOCUMENTS), choose_ops("cpu"))
    (example,), label_count = task.examples(np.array([0]), np.random.default_rng(0))
    assert len(example) == len(documents[0].segments) == label_count + 1


def test_a_killed_run_resumes_to_the_same_model_and_leaves_global_randomness_alone(tmp_path, monkeypatch):
    def die_in_second_epoch(settings, step, *rest):
        if step == 6:
            raise KeyboardInterrupt
        return learning_rate(settings, step, *rest)

    paddle.seed(1)
    untouched = float(paddle.rand([]))
    paddle.seed(1)
    settings, learning_rate = {"train.checkpoint_seconds": 0}, loop.learning_rate
    whole = trained(settings, dev=DOCUMENTS, folder=tmp_path / "whole")
    assert float(paddle.rand([])) == untouched
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "learning_rate", die_in_second_epoch)
        trained(settings, dev=DOCUMENTS, folder=tmp_path / "killed")
    resumed = trained(settings, dev=DOCUMENTS, folder=tmp_path / "killed")
    np.testing.assert_array_equal(resumed.probabilities(DOCUMENTS), whole.probabilities(DOCUMENTS))


def test_a_files_vectors_stay_frozen_and_serve_words_unseen_in_training(tmp_path):
    (path := tmp_path / "vectors.txt").write_text("2 3\nthe 1 2 3\nzebra -1 0 2\n")
    scorer = trained({"hsln.vectors": path}).scorer
    assert scorer.network.vectors.tolist() == [[0, 0, 0], [1, 2, 3], [-1, 0, 2]]
    zebra, okapi, quagga = (
        scorer.scores([Document("1", (word,))]).values for word in ("Zebra", "okapi", "quagga")
    )
    assert np.array_equal(okapi, quagga) and not np.allclose(zebra, okapi)
