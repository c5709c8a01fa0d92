import pytest

from medcls import MedclsError
from medcls.compute import Ops, builds, framework, paddle

CU126 = [61, 70, 75, 80, 86, 89, 90]


def test_every_session_takes_the_machine_and_an_inner_one_leaves_it_to_the_outer(monkeypatch):
    now = {}
    monkeypatch.setattr(framework, "thread_count", lambda: 5)
    monkeypatch.setattr(framework, "_mallopt", lambda: now.__setitem__)
    monkeypatch.setattr(paddle.base.core, "set_num_threads", lambda count: now.update(threads=count))

    def settings():
        strides = paddle.get_flags("FLAGS_use_stride_kernel")["FLAGS_use_stride_kernel"]
        return now["threads"], now[framework.M_MMAP_THRESHOLD], strides

    for _ in range(2):
        with Ops().session():
            assert settings() == (5, 2**30, False)
            with Ops().session():
                assert settings() == (5, 2**30, False)
            assert settings() == (5, 2**30, False)
        assert settings() == (1, 2**25, True)


@pytest.mark.parametrize("capability", [(7, 0), (8, 7), (9, 0)])
def test_a_card_runs_the_kernels_of_its_major_version(capability):
    builds.check_card(capability, CU126)


@pytest.mark.parametrize(
    ("capability", "architectures", "cuda"),
    [
        ((12, 0), CU126, "cu129"),
        ((7, 0), [75, 80, 120], "cu126"),
        ((8, 0), [70, 86, 90], "cu126"),
        ((6, 0), CU126, "cu118"),
    ],
)
def test_a_card_without_kernels_is_told_its_build(capability, architectures, cuda):
    with pytest.raises(MedclsError, match=f"CUDA={cuda}.*/{cuda}/"):
        builds.check_card(capability, architectures)


def test_two_builds_of_paddle_are_noticed(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr("sys.path", [str(tmp_path / "paddlepaddle_gpu"), str(tmp_path / "paddlepaddle")])
    for name, noticed in (("paddlepaddle_gpu", False), ("paddlepaddle", True)):
        (tmp_path / name / f"{name}-3.3.1.dist-info").mkdir(parents=True)
        builds.warn_of_two_builds()
        assert ("pip uninstall -y paddlepaddle paddlepaddle-gpu" in caplog.text) == noticed
