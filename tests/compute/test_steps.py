"""Whole training steps on every path."""

import numpy as np
import pytest

from medcls.compute import Ops, check, paddle
from medcls.models.backbones import EncoderConfig
from medcls.models.encoder import Encoder, Inputs, embed, encode, transform
from medcls.models.weights import save_weights
from medcls.prompts.packing import Prompt, pack
from medcls.recipe import TrainSettings
from medcls.training.checkpoints import Checkpoints
from medcls.training.optimizer import Optimizer
from medcls.training.plan import History

SETTINGS = TrainSettings(weight_decay=0.1, clip=0.5)
BATCH = pack([Prompt(np.arange(length), np.array([0, length - 1]), np.arange(2)) for length in (3, 19, 8)])


def encoder():
    network, draw = Encoder(EncoderConfig(20, 12, 20, 2, 2, 36, 32, 1e-6, 0, 0)), np.random.default_rng(0)
    for weight in network.parameters():
        weight.set_value(draw.normal(0, 0.3, weight.shape).astype(np.float32))
    return network


def backward(network, ops):
    direction = paddle.to_tensor(np.random.default_rng(1).normal(size=[6, 20]), "float32")
    (encode(network, Inputs.of(BATCH, ops), ops) * direction).sum().backward()


@paddle.no_grad()
def output(network, ops):
    return encode(network, Inputs.of(BATCH, ops), ops).numpy()


def test_steps_follow_paddles_own_optimizer_and_predictions_follow_the_steps(ops):
    with ops.session():
        ours, theirs = encoder(), encoder()
        optimizer, start = Optimizer(ours, SETTINGS, ops), output(ours, ops)
        matrices = {weight.name for weight in theirs.parameters() if weight.ndim > 1}
        reference = paddle.optimizer.AdamW(
            0.01,
            parameters=theirs.parameters(),
            weight_decay=0.1,
            apply_decay_param_fun=matrices.__contains__,
            grad_clip=paddle.nn.ClipGradByGlobalNorm(0.5),
        )
        for number in range(1, 4):
            backward(ours, ops)
            backward(theirs, Ops())
            optimizer.step(number, 0.01)
            reference.step()
            reference.clear_grad()
        found, expected = output(ours, ops), output(theirs, Ops())
    assert np.abs(expected - start).max() > 0.1
    assert np.allclose(found, expected, atol=0.02 if ops.precision == "bf16" else 1e-4)


def test_the_state_is_all_that_a_resumed_optimizer_needs(ops):
    def train(network, optimizer, numbers):
        for number in numbers:
            backward(network, ops)
            optimizer.step(number, 0.01)
        return output(network, ops)

    with ops.session():
        first, second = [(network, Optimizer(network, SETTINGS, ops)) for network in (encoder(), encoder())]
        train(*first, [1, 2])
        for name, tensor in second[1].state().items():
            tensor.set_value(first[1].state()[name].numpy())
        ops.weights_changed()
        assert np.array_equal(train(*first, [3, 4]), train(*second, [3, 4]))
    state = second[1].state()
    for name, weight in second[0].named_parameters():
        assert state[f"mean/{name}"].shape == state[f"square/{name}"].shape == weight.shape


def test_a_step_takes_the_gradients_as_an_all_reduce_leaves_them(ops):
    with ops.session():
        optimizer = Optimizer(network := encoder(), SETTINGS, ops)
        backward(network, ops)
        for gradient in optimizer.gradients():
            gradient.detach().zero_()
        optimizer.step(1, 0.01)
    assert not any(mean.numpy().any() for mean in optimizer.means.values())


def test_a_card_has_two_gradients_to_reduce_and_casts_its_weights_once_to_predict(gpu, monkeypatch):
    with gpu.session():
        optimizer = Optimizer(network := encoder(), SETTINGS, gpu)
        backward(network, gpu)
        assert len(optimizer.gradients()) == 2
        expected = output(network, gpu)
        monkeypatch.delattr(type(gpu), "_as_one")
        assert np.array_equal(output(network, gpu), expected)


def test_saving_a_weight_does_not_copy_the_buffer_that_it_is_a_view_of(gpu, monkeypatch, tmp_path):
    copies, numpy = [], paddle.Tensor.numpy
    with gpu.session():
        optimizer = Optimizer(network := encoder(), SETTINGS, gpu)
        monkeypatch.setattr(paddle.Tensor, "numpy", lambda x: copies.append(numpy(x)) or copies[-1])
        Checkpoints(tmp_path).write(History(), optimizer.state())
        save_weights(network, tmp_path)
    assert len(copies) == len(optimizer.state()) + len(network.parameters())
    assert all(copy.base._holder_size() <= copy.nbytes + 256 for copy in copies)


def test_a_card_gets_the_same_gradients_from_recomputed_layers(gpu):
    def gradients(recompute):
        network, inputs = encoder(), Inputs.of(BATCH, gpu)
        layers, hidden = network.encoder.layers, embed(network, inputs, gpu)
        transform(layers, hidden, inputs, gpu, to_slots=True, recompute=recompute).square().sum().backward()
        return np.concatenate([weight.grad.numpy() for weight in network.parameters()], axis=None)

    with gpu.session():
        assert np.allclose(gradients(True), gradients(False), atol=1e-6)


@pytest.mark.parametrize("path", ["tuned", "gpu"])
def test_the_start_up_check_passes(path, request):
    assert check.agrees_with_plain(ops := request.getfixturevalue(path))
    assert check.agrees_with_plain(ops, gradients=False)


def test_the_start_up_check_notices_a_backward_pass_with_another_mask(gpu, monkeypatch):
    attend = gpu.attend

    def forgetful(*arguments):
        one, other = attend(*arguments), attend(*arguments)
        return one.detach() + other - other.detach()

    monkeypatch.setattr(gpu, "attend", forgetful)
    assert not check.agrees_with_plain(gpu)


def test_the_start_up_check_notices_even_attention_at_a_cards_tolerance(gpu, monkeypatch):
    attend = gpu.attend
    monkeypatch.setitem(check.TOLERANCES, "fp32", check.ON_A_CARD)
    monkeypatch.setattr(gpu, "attend", lambda query, *others: attend(0 * query, *others))
    assert not check.agrees_with_plain(gpu, gradients=False)
