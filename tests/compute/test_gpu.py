"""Run with `pytest -m gpu` on a machine with an NVIDIA card and the GPU build of Paddle."""

import numpy as np
import pytest

import medcls
from medcls.compute import choose_ops, paddle

has_card = paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count()
pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not has_card, reason="no GPU")]


@pytest.mark.parametrize("head", ["mts", "mlm", "linear"])
@pytest.mark.parametrize(
    "settings", [{}, {"train.recompute": True, "train.accumulate": 2}, {"train.freeze": 1}]
)
def test_a_model_learns_on_the_card_and_predicts_the_same_on_the_cpu(
    checkpoint, queries, tmp_path, head, settings
):
    assert type(choose_ops()).__name__ == "GpuOps"  # so its start-up check has passed
    texts, labels = queries
    model = medcls.Classifier(checkpoint(), head=head, epochs=15, lr=3e-3, settings=settings).fit(
        texts, labels
    )
    assert model.score(texts, labels) > 0.9
    model.save(tmp_path / "model")
    exact = medcls.load(tmp_path / "model", device="cpu", precision="fp32").predict_proba(texts)
    assert np.allclose(model.predict_proba(texts), exact, atol=0.02)
    assert np.allclose(
        medcls.load(tmp_path / "model", precision="fp32").predict_proba(texts), exact, atol=1e-3
    )


def test_a_full_card_names_the_settings():
    with pytest.raises(medcls.MedclsError, match=r"train\.recompute"), choose_ops().session():
        paddle.zeros([2**40])
