import numpy as np
import pytest

from medcls.compute import Ops, choose_ops, paddle
from medcls.compute.plain import FORGET_BIAS
from medcls.models.hsln.lstm import BiLstm

LENGTHS = np.array([3, 1, 7, 3, 2])


@pytest.mark.parametrize("make_ops", [Ops, lambda: choose_ops("cpu")], ids=["plain", "fastest"])
def test_outputs_and_gradients_equal_paddles_own_lstm(make_ops):
    ops, noise = make_ops(), np.random.default_rng(0)
    ours, theirs = BiLstm(6, 20), paddle.nn.LSTM(6, 20, direction="bidirect")
    for weight in ours.parameters():
        weight.set_value(noise.normal(0, 0.3, weight.shape).astype(np.float32))
    cells = theirs[0].cell_fw, theirs[0].cell_bw
    for cell, entry, loop in zip(cells, ours.entries, ours.loops, strict=True):
        cell.weight_ih.set_value(entry.weight.numpy().T.copy())
        cell.weight_hh.set_value(loop.numpy().T.copy())
        cell.bias_ih.set_value(entry.bias.numpy())
        cell.bias_hh.set_value(np.repeat(np.float32([0, FORGET_BIAS, 0, 0]), 20))
    values, slopes = (noise.standard_normal((LENGTHS.sum(), width), np.float32) for width in (6, 40))
    x, y = (paddle.to_tensor(values, stop_gradient=False) for _ in range(2))

    with ops.session():
        output = ours(x, LENGTHS, ops)
        (output * paddle.to_tensor(slopes)).sum().backward()
    expected = paddle.concat([theirs[0](part[None])[0][0] for part in y.split(LENGTHS.tolist())])
    (expected * paddle.to_tensor(slopes)).sum().backward()

    pairs = [(output, expected), (x.grad, y.grad)]
    pairs += [(loop.grad, cell.weight_hh.grad.T) for loop, cell in zip(ours.loops, cells, strict=True)]
    for found, wanted in pairs:
        np.testing.assert_allclose(
            found.numpy(), wanted.numpy(), atol=0.02 if ops.precision == "bf16" else 1e-5
        )
