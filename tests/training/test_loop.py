import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import medcls
from medcls.compute import Ops, choose_ops, paddle
from medcls.models import frozen_outputs
from medcls.models.prompt_network import PromptNetwork
from medcls.recipe import TrainSettings
from medcls.targets.one_label import OneLabel
from medcls.training import optimizer, prompt_task

RUN_RECIPE = Path(__file__).parents[2] / "tools" / "run_recipe.py"


@pytest.fixture
def fit(checkpoint, queries):
    """Probabilities after a short training with these `train.*` settings."""

    def run(precision="fp32", dropout=0.0, seed=0, **train):
        settings = {
            "precision": precision,
            "small_data": False,
            "data.calibration": 0,
            "train": {"epochs": 2, "lr": 2e-3, "dropout": dropout} | train,
        }
        model = medcls.Classifier(checkpoint(layers=3), head="prompt", seed=seed, settings=settings)
        return model.fit(*queries).predict_proba(queries[0])

    return run


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_the_seed_decides_the_model(fit, precision):
    assert np.array_equal(fit(precision, 0.1), fit(precision, 0.1))
    assert not np.allclose(fit(precision, 0.1), fit(precision, 0.1, seed=1), atol=1e-3)


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_recomputation_changes_nothing_even_with_dropout(fit, precision):
    assert np.allclose(fit(precision, 0.1), fit(precision, 0.1, recompute=True), atol=5e-4)


def test_accumulation_changes_nothing(fit):
    assert np.allclose(fit(), fit(accumulate=3), atol=1e-4)


def test_the_tuned_path_trains_the_model_that_plain_paddle_does(fit, monkeypatch):
    monkeypatch.setenv("MEDCLS_KERNELS", "plain")
    plain = fit()
    monkeypatch.delenv("MEDCLS_KERNELS")
    assert type(choose_ops()) is not Ops
    assert np.allclose(plain, fit(), atol=1e-4)
    assert np.allclose(plain, fit("auto"), atol=0.02)


def test_caching_the_frozen_layers_changes_nothing(fit, monkeypatch):
    passes, lower = [], PromptNetwork.lower
    monkeypatch.setattr(PromptNetwork, "lower", lambda *x: passes.append(1) or lower(*x))
    cached = fit(freeze=2, dropout=0.1)
    few = len(passes)
    monkeypatch.setattr(frozen_outputs, "LARGEST", 0)
    assert np.allclose(cached, fit(freeze=2, dropout=0.1), atol=1e-4)
    assert len(passes) - few >= 16 > 2 * few


def test_training_only_the_embedding_rows_in_use_changes_nothing(fit, monkeypatch):
    narrowed = fit(weight_decay=0)

    class WholeTable(prompt_task.RowsInUse):
        def __new__(cls, table, tokens):
            return table

    monkeypatch.setattr(prompt_task, "RowsInUse", WholeTable)
    assert np.allclose(narrowed, fit(weight_decay=0), atol=1e-4)


def test_frozen_weights_stay_as_they_were(checkpoint, queries, tmp_path):
    from medcls.models.backbones import load_backbone

    medcls.Classifier(checkpoint(), head="prompt", epochs=1, settings={"train.freeze": 1}).fit(*queries).save(
        tmp_path / "m"
    )
    before, after = load_backbone(checkpoint()).weights, load_file(tmp_path / "m" / "model.safetensors")
    for name in ("embeddings.word_embeddings", "encoder.layers.0.linear1", "encoder.layers.1.linear1"):
        assert np.array_equal(before[f"{name}.weight"], after[f"body.{name}.weight"]) == (".1." not in name)


def test_a_missing_head_is_mentioned_once_for_all_the_folds(checkpoint, queries, caplog):
    caplog.set_level("INFO", "medcls")
    medcls.Classifier(checkpoint("ernie_health_bare"), settings={"train.max_steps": 1}).fit(*queries)
    assert caplog.text.count("Training on") > 1 and caplog.text.count("has no MTS head") == 1


def test_the_rate_warms_up_and_decays():
    def rates(**settings):
        return [optimizer.learning_rate(TrainSettings(lr=1, **settings), step, 6, 3) for step in range(6)]

    assert rates(warmup=0.34) == [0.5, 1, 1, 0.75, 0.5, 0.25]
    assert rates(warmup=0, schedule="constant") == [1] * 6
    assert rates(warmup=0, schedule="exponential") == [1] * 3 + [0.99] * 3


def test_gradients_are_unscaled_and_clipped_and_an_overflow_halves_the_scale():
    ops = Ops("cpu", "fp16")
    with ops.session():
        layer = paddle.nn.Linear(2, 1, bias_attr=False)
        adamw = optimizer.Optimizer(layer, TrainSettings(), ops)
        for number, (gradient, mean) in enumerate(
            [([0.3, 0.4], [0.03, 0.04]), ([30, 40], [0.087, 0.116])], 1
        ):
            layer.weight.grad = paddle.to_tensor(gradient, "float32")[:, None] * adamw.loss_scale
            adamw.step(number, 0.1)
            assert np.allclose(adamw.means["weight"].numpy().ravel(), mean)
        before, scale = layer.weight.numpy(), float(adamw.loss_scale)
        layer.weight.grad = paddle.to_tensor([[np.inf], [1.0]], "float32")
        adamw.step(3, 0.1)
    assert np.array_equal(layer.weight.numpy(), before)
    assert np.isfinite(adamw.squares["weight"].numpy()).all()
    assert float(adamw.loss_scale) == scale / 2


def test_a_loss_that_is_no_number_stops_the_run(fit):
    with pytest.raises(medcls.MedclsError, match=r"Lower train\.lr"):
        fit(lr=1e30)


def test_the_best_epoch_is_kept_and_patience_ends_the_run(checkpoint, table, tmp_path, monkeypatch):
    from medcls import metrics

    settings = {
        "backbone": checkpoint(),
        "data.train": table,
        "data.dev": table,
        "data.keep_seen": True,
        "train.schedule": "constant",
        "small_data": False,
        "head": "prompt",
    }
    settings["train.warmup"] = 0
    for name, epochs, scores in (("long", 9, [0.5, 0.7, 0.6, 0.6]), ("short", 2, [0.5, 0.7])):
        scripted = iter(scores)
        monkeypatch.setattr(
            metrics, "measure", lambda *_, s=scripted: dict.fromkeys(OneLabel.headlines, next(s, 0))
        )
        medcls.run(
            "own_data", settings | {"train.epochs": epochs, "train.patience": 2, "out": tmp_path / name}
        )
        history = json.loads((tmp_path / name / "history.json").read_text())
        assert [score for _, score in history["validations"]] == scores
    assert (
        len({(tmp_path / name / "model/model.safetensors").read_bytes() for name in ("long", "short")}) == 1
    )


def test_two_processes_train_the_model_that_one_does_with_the_doubled_batch(checkpoint, table, tmp_path):
    # 33 rows in batches of 16: each epoch ends with one row for two processes.
    settings = {"backbone": checkpoint(dropout=0.0), "data.train": table, "data.dev": table, "data.shots": 11}
    settings |= {"data.keep_seen": True, "train.epochs": 3, "precision": "fp32", "device": "cpu"}
    medcls.run("own_data", settings | {"train.batch_size": 16, "out": tmp_path / "one"})
    launcher = [
        sys.executable,
        "-m",
        "paddle.distributed.launch",
        "--nproc_per_node",
        "2",
        "--host",
        "127.0.0.1",
    ]
    command = ["--master", f"127.0.0.1:{free_port()}", "--log_dir", tmp_path / "log", RUN_RECIPE, "own_data"]
    command += [*(f"{key}={value}" for key, value in settings.items()), "train.batch_size=8", "out=two"]
    environment = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    done = subprocess.run(
        [*launcher, *command], cwd=tmp_path, env=environment, capture_output=True, timeout=240
    )
    assert done.returncode == 0, done.stdout.decode()[-3000:]
    one, two = (json.loads((tmp_path / name / "history.json").read_text()) for name in ("one", "two"))
    assert np.allclose(one["losses"], two["losses"], atol=1e-4)
    one, two = (
        medcls.load(tmp_path / name, precision="fp32").predict_proba(["头痛吃药"]) for name in ("one", "two")
    )
    assert np.allclose(one, two, atol=1e-4)
    assert {path.name for path in tmp_path.iterdir()} == {"one", "two", "log"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_prior_correction_divides_by_a_power_of_each_labels_count(checkpoint, queries):
    texts, labels = (column[:30] + column[30::3] for column in queries)  # the first label four times as often
    settings = {"small_data": False, "data.calibration": 0}
    plain, corrected = (
        medcls.Classifier(
            checkpoint(), head="prompt", epochs=1, settings=settings | {"prior_correction": power}
        )
        .fit(texts, labels)
        .predict_proba(texts)
        for power in (0, 0.5)
    )
    expected = plain / np.sqrt(np.unique(labels, return_counts=True)[1])
    assert np.allclose(corrected, expected / expected.sum(1, keepdims=True), atol=1e-5)
