"""The tuned path against plain Paddle, and the choice between them."""

import os
import subprocess
import sys

import numpy as np
import pytest

from medcls import MedclsError
from medcls.compute import Ops, check, choose_ops, device, paddle
from medcls.compute.pace import products_a_second
from medcls.compute.tuned import libraries
from medcls.models.hsln.lstm import Steps


@pytest.fixture
def unchecked(monkeypatch):
    """As at start-up."""
    for name in ("_tuned_kernels_work", "_agrees"):
        monkeypatch.setattr(device, name, getattr(device, name).__wrapped__)


@pytest.mark.parametrize(
    ("flags", "in_wheel", "asked", "expected"),
    [
        ({"avx2"}, True, "auto", ("mkl", "fp32")),
        ({"avx2", "avx512f"}, True, "auto", ("onednn", "fp32")),
        ({"avx2", "avx512f", "avx512_bf16"}, True, "auto", ("onednn", "bf16")),
        ({"avx2", "avx512f", "avx512_bf16"}, True, "fp32", ("onednn", "fp32")),
        ({"avx2", "avx512f", "avx512_bf16"}, False, "auto", ("scipy", "fp32")),
    ],
)
def test_each_processor_gets_its_path(tuned, monkeypatch, tmp_path, flags, in_wheel, asked, expected):
    for name in libraries._FILES.values() if in_wheel else ():
        (tmp_path / name).touch()
    for module in (device, libraries):
        monkeypatch.setattr(module, "processor_flags", lambda: flags)
    monkeypatch.setattr(libraries, "_FOLDER", tmp_path)
    monkeypatch.setattr(libraries, "LIBRARY", libraries._choose())
    monkeypatch.setattr(device, "_agrees", lambda *_: True)
    ops = choose_ops("cpu", asked)
    assert type(ops) is type(tuned) and expected == (libraries.LIBRARY, ops.precision)


@pytest.mark.parametrize("library", ["mkl", "onednn", "scipy"])
def test_each_library_gives_plain_paddles_outputs_and_gradients(library):
    if library != "scipy" and not (libraries._FOLDER / libraries._FILES[library]).exists():
        pytest.skip("not in this wheel of Paddle")
    program = """
from medcls.compute import check
from medcls.compute.tuned import libraries, ops
check.WIDTH, check.STARTS[:] = 70, (0, 1, 131)
print(libraries.LIBRARY, check.agrees_with_plain(ops.TunedOps("fp32")))
"""
    threads = {"NUMBA_THREADING_LAYER": "workqueue"} if library == "scipy" else {}  # as on a Mac
    assert python(program, MEDCLS_KERNELS=library, OMP_NUM_THREADS="2", **threads) == f"{library} True\n"


def test_plain_paddle_can_be_asked_for(monkeypatch):
    assert type(choose_ops("cpu", tuned=False)) is Ops
    monkeypatch.setenv("MEDCLS_KERNELS", "plain")
    assert type(choose_ops("cpu")) is Ops
    monkeypatch.setenv("MEDCLS_KERNELS", "fast")
    with pytest.raises(MedclsError, match="choose from plain"):
        choose_ops("cpu")


def test_a_wrong_gradient_switches_the_kernels_off(tuned, unchecked, monkeypatch, caplog):
    monkeypatch.setattr("medcls.compute.tuned.functions._total", lambda sums: 1.1 * sums.sum(0))
    assert type(choose_ops("cpu", trains=False)) is type(tuned)
    assert type(choose_ops("cpu")) is Ops
    assert "disagree" in caplog.text


def test_a_wrong_output_switches_them_off_for_prediction_too(tuned, unchecked, monkeypatch, caplog):
    monkeypatch.setattr(type(tuned), "feed_forward", lambda ops, x, *layers: x)
    assert type(choose_ops("cpu", trains=False)) is Ops and "disagree" in caplog.text


def test_the_pace_is_that_of_a_processor(ops):
    assert 1e7 < products_a_second(ops) < 1e14


def test_the_bf16_path_passes_the_start_up_check_and_does_round(bf16, monkeypatch):
    assert check.agrees_with_plain(bf16)
    monkeypatch.setitem(check.TOLERANCES, "bf16", 1e-4)
    assert not check.agrees_with_plain(bf16)


def test_an_lstm_and_its_gradients_agree_with_plain_paddle(ops):
    steps, results = Steps.both_ways(np.array([7, 1, 19]))[0], []
    for each in (ops, Ops()):
        draw = np.random.default_rng(0)
        with each.session():
            entering, loop = (
                paddle.to_tensor(draw.normal(0, 0.4, [rows, 80]), "float32", stop_gradient=False)
                for rows in (27, 20)
            )
            (out := each.lstm(*steps, entering, loop)).square().sum().backward()
        results.append(np.concatenate([x.numpy().ravel() for x in (out, entering.grad, loop.grad)]))
    assert np.allclose(*results, atol=0.02 if ops.precision == "bf16" else 1e-4)


def python(program, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_process_that_compiles_the_kernels_rounds_as_later_ones_do(tuned, tmp_path):
    program = """
from medcls.compute import check
from medcls.compute.tuned import ops
check.WIDTH, check.STARTS[:] = 128, (0, 37, 300)
print([result.tobytes().hex() for result in check._results(ops.TunedOps("fp32"))])
"""
    first, second = (hash(python(program, NUMBA_CACHE_DIR=str(tmp_path))) for _ in range(2))
    assert first == second and any(tmp_path.iterdir())


def test_a_fork_can_use_its_parents_model_and_train_its_own(tuned, checkpoint):
    program = f"""
import multiprocessing, medcls, numpy
texts = ["头痛", "发热"]
def fit():
    return medcls.Classifier({checkpoint()!r}, epochs=1, settings={{"precision": "fp32"}}).fit(texts, texts)
def in_fork():
    fit()
    assert numpy.allclose(model.predict_proba(texts), expected, atol=1e-4)
model = fit()
expected = model.predict_proba(texts)
(fork := multiprocessing.get_context("fork").Process(target=in_fork, daemon=True)).start()
fork.join(60)
assert fork.exitcode == 0
"""
    python(program, OMP_NUM_THREADS="2")
