from medcls import ErnieHealth
from medcls.compute import paddle


def test_weights_are_set_while_the_chosen_device_is_current(checkpoint, monkeypatch):
    """`set_value` moves a parameter to the current device, which in Paddle's GPU build starts as the card."""
    current, places, set_value = ["gpu:0"], set(), paddle.Tensor.set_value

    def note_the_place(parameter, value):
        places.add(current[-1])
        set_value(parameter, value)

    monkeypatch.setattr(paddle, "get_device", lambda: current[-1])
    monkeypatch.setattr(paddle, "set_device", current.append)
    monkeypatch.setattr(paddle.Tensor, "set_value", note_the_place)
    ErnieHealth(checkpoint(), device="cpu")
    assert (places, current[-1]) == ({"cpu"}, "gpu:0")
