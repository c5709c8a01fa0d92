import subprocess
import sys

import numpy as np
import pytest

from medcls import MedclsError
from medcls.compute import Dropout, Ops, choose_ops, device, paddle


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("operation", ["attend", "add_norm"])
def test_gradients_under_dropout_match_finite_differences(ops, operation):
    dropout = Dropout(0.3, seed=5)
    with ops.session():
        rows, norm = ops.rows(np.array([0, 9, 40])), paddle.nn.LayerNorm(16)

        def loss(a, b, c):
            paddle.seed(dropout.seed)  # a card draws its masks from this
            attending = operation == "attend"
            out = (
                ops.attend(a, b, c, rows, rows, 2, dropout)
                if attending
                else ops.add_norm(a + c, b, norm, dropout)
            )
            return (out.astype("float32") * paddle.to_tensor(normal(40, 16, seed=9))).sum()

        point, direction = normal(3, 40, 16), normal(3, 40, 16, seed=1)
        tensors = [paddle.to_tensor(values, stop_gradient=False) for values in point]
        loss(*tensors).backward()
        ahead, behind = (
            float(loss(*map(paddle.to_tensor, point + step * direction))) for step in (0.01, -0.01)
        )
    slope = (np.stack([tensor.grad.numpy() for tensor in tensors]) * direction).sum()
    assert slope == pytest.approx((ahead - behind) / 0.02, rel=0.01)


def test_dropout_drops_its_share_independently_and_keeps_the_mean(ops):
    with ops.session():
        zeros, rows = paddle.zeros([256, 128]), ops.rows(np.array([0, 128, 256]))
        identity = paddle.eye(128).tile([2, 1])  # as values, it shows the attention weights themselves
        first, second = (
            ops.attend(zeros, zeros, identity, rows, rows, 1, Dropout(0.25, s)).numpy() for s in (1, 2)
        )
    assert first.sum(1).mean() == pytest.approx(1, abs=0.02)
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.01)
    for one, other in ((first, second), (first[:128], first[128:]), (first[1:], first[:-1])):
        assert abs(np.corrcoef(one.ravel(), other.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize(("capability", "expected"), [((6, 0), "fp32"), ((7, 0), "fp16"), ((8, 0), "bf16")])
def test_a_card_is_chosen_with_the_precision_it_has(monkeypatch, capability, expected):
    monkeypatch.setattr(paddle, "is_compiled_with_cuda", lambda: True)
    monkeypatch.setattr(paddle.device.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(paddle.device.cuda, "get_device_capability", lambda card: capability)
    monkeypatch.setenv("FLAGS_selected_gpus", "1")
    assert type(choose_ops()) is Ops  # the fused operations cannot pass their check, with no card to run on
    monkeypatch.setattr(device, "_agrees", lambda *_: True)
    assert type(choose_ops()).__name__ == "GpuOps"
    assert (choose_ops().device, choose_ops().precision) == ("gpu:1", expected)


def test_a_card_with_the_cpu_build_is_pointed_out(monkeypatch, tmp_path, caplog):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla V100'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(paddle, "is_compiled_with_cuda", lambda: False)
    assert choose_ops(precision="fp32").device == "cpu"
    assert "make setup-gpu" in caplog.text
    with pytest.raises(MedclsError, match="make setup-gpu"):
        choose_ops("gpu")


def test_running_out_of_memory_names_the_settings():
    with pytest.raises(MedclsError, match=r"train\.accumulate"), Ops().session():
        paddle.empty([2**50])


def test_the_host_programs_settings_are_left_alone(checkpoint):
    program = f"""
import logging, os, sys
import medcls
assert not {{"paddle", "numpy"}} & set(sys.modules)
import numpy, sklearn.base
def settings():
    return dict(os.environ), logging.root.handlers[:], logging.root.level, numpy.random.get_state()[2]
before = settings()
medcls.Classifier({checkpoint()!r}, epochs=1).fit(["头痛", "发热"], ["甲类", "乙类"]).predict(["咳嗽"])
assert settings() == before
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def embedding_tables(types):
    sizes = {"word_embeddings": 9, "position_embeddings": 16, "token_type_embeddings": types}
    return paddle.nn.LayerDict({name: paddle.nn.Embedding(size, 4) for name, size in sizes.items()})


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("types", [[0, 0, 0, 0, 0], [0, 0, 1, 1, 0]])
def test_a_position_gives_its_place_and_its_segment_type(types, training):
    tables, places = embedding_tables(max(types) + 1), np.array([0, 1, 2, 15, 15])
    with paddle.set_grad_enabled(training):
        found = Ops().look_up(tables, paddle.arange(5), paddle.to_tensor(places + 16 * np.array(types)))[1]
    expected = (
        tables.position_embeddings.weight.numpy()[places] + tables.token_type_embeddings.weight.numpy()[types]
    )
    assert np.array_equal(found.numpy(), expected)


def test_two_segment_types_trace_to_operations_that_an_export_may_use():
    from medcls.models.paddle_backend import ARITHMETIC

    tables, ids = embedding_tables(2), paddle.static.InputSpec([None], "int64")

    def look_up(ids):
        return Ops().look_up(tables, ids, ids)

    traced = paddle.jit.to_static(look_up, [ids], full_graph=True)
    used = {op.name().split(".")[1] for op in traced.concrete_program.main_program.global_block().ops}
    assert "reshape" in used and used - {"parameter", "shadow_output"} <= ARITHMETIC
