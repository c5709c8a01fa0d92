"""The padding-free encoder against PaddleNLP's stock forward pass, on every path."""

import numpy as np
import pytest

from medcls import ErnieHealth, MedclsError
from medcls.compute import choose_ops, paddle
from medcls.models.backbones import load_backbone
from medcls.models.encoder import Encoder, Inputs, encode
from medcls.models.ernie_health import ErnieHealthDiscriminator
from medcls.prompts.packing import Grid, Prompt, pack


def random_batch(lengths, seed=0):
    draw, prompts = np.random.default_rng(seed), []
    for length in lengths:
        slots = np.sort(draw.choice(length, 1 + length // 6, replace=False))
        prompts.append(Prompt(draw.integers(5, 900, length), slots, slots))
    return pack(prompts)


def our_encoder(folder):
    backbone = load_backbone(folder)
    encoder = Encoder(backbone.config)
    for name, weight in encoder.named_parameters():
        weight.set_value(backbone.weights[name][: weight.shape[0]])
    return encoder


@pytest.mark.parametrize("kind", ["ernie_health", "electra_small"])
@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_outputs_and_gradients_equal_the_stock_forward_pass(checkpoint, kind, precision):
    from paddlenlp.transformers import ElectraModel

    ops, batch = choose_ops("cpu", precision), random_batch([7, 1, 45, 18])
    tolerance, grid = 1e-4 if ops.precision == "fp32" else 0.02, Grid.of(batch.starts)
    with ops.session():
        stock, ours = ElectraModel.from_pretrained(checkpoint(kind)), our_encoder(checkpoint(kind))
        stock.eval()
        padded = stock(
            paddle.to_tensor(batch.tokens[grid.tokens]), attention_mask=paddle.to_tensor(grid.mask)
        )
        expected = padded.flatten(0, 1).gather(paddle.to_tensor(grid.cells[batch.slots]))
        found = encode(ours, Inputs.of(batch, ops), ops)
        direction = paddle.to_tensor(np.random.default_rng(1).normal(size=found.shape), "float32")
        for output in (expected, found):
            (output * direction).sum().backward()
    assert np.abs(found.numpy() - expected.numpy()).max() < tolerance
    theirs = dict(stock.named_parameters())
    for name, weight in ours.named_parameters():
        wanted = theirs[name].grad.numpy()[: weight.shape[0]]
        # A key's bias has no effect, so its gradient is only rounding; the 0.01 allows for that.
        assert np.linalg.norm(weight.grad.numpy() - wanted) < tolerance * (np.linalg.norm(wanted) + 0.01), (
            name
        )


def test_the_wrappers_logits_equal_the_stock_discriminators(checkpoint):
    wrapper, stock = ErnieHealth(checkpoint()), ErnieHealthDiscriminator.from_pretrained(checkpoint())
    stock.eval()
    tokens = [*wrapper.tokenize("头痛的意图是")[:-1], *(wrapper.backbone.special[x] for x in ("unk", "sep"))]
    candidates = wrapper.tokenize("治疗药")[1:-1]
    rtd, mts, _ = stock(paddle.to_tensor([tokens]), paddle.to_tensor([[candidates] * len(tokens)]))
    assert wrapper.heads == ("rtd", "mts")
    assert np.allclose(wrapper.rtd_logits(tokens), rtd.numpy(), atol=1e-4)
    assert np.allclose(wrapper.mts_logits(tokens, candidates), mts[0].numpy(), atol=1e-4)
    at_slot = mts[0, -2].numpy()
    assert np.allclose(
        wrapper.select(["头痛"], ["治疗", "药"]), [[at_slot[:2].mean(), at_slot[2]]], atol=1e-4
    )


def test_without_head_weights_mts_is_equation_2_and_rtd_is_refused(checkpoint, caplog):
    caplog.set_level("INFO", "medcls")
    wrapper = ErnieHealth(checkpoint("ernie_health_bare"))
    tokens, electra = wrapper.tokenize("头痛"), wrapper.discriminator.electra
    expected = electra(paddle.to_tensor([tokens]))[0] @ electra.embeddings.word_embeddings.weight[7:9].T
    assert wrapper.heads == ()
    assert np.allclose(wrapper.mts_logits(tokens, [7, 8]), expected.numpy(), atol=1e-4)
    assert "has no MTS head" in caplog.text
    with pytest.raises(MedclsError, match="no RTD head"):
        wrapper.rtd_logits(tokens)
