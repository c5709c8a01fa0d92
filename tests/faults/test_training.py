import os
import random
import signal

import pytest

from medcls import MedclsError
from medcls.compute import paddle
from medcls.training.checkpoints import Checkpoints
from medcls.training.plan import History
from tests.faults.attempts import Fault, attempt, kill


def spoil_gradients(frame):
    """The step's loss was a number, but its update is not."""
    for gradient in frame.f_locals["self"].gradients():
        gradient.set_value(paddle.full_like(gradient, float("nan")))


@pytest.mark.parametrize("step", [6, 8, 12], ids=["inside an epoch", "at its end", "at the last step"])
def test_an_update_that_is_no_number_is_never_saved(run, step):
    code, messages = attempt(run.command, Fault(spoil_gradients, "step", step))
    assert code == 2 and f"by step {step}. Lower train.lr" in messages[-1]
    assert not (run.out / "model").exists()
    assert f"Resuming after step {step - 1}." in run.resume()


def test_a_diverged_run_gives_way_to_a_lower_rate_but_not_to_another_run(run):
    assert attempt([*run.command, "train.lr=0.5"], Fault(spoil_gradients, "step", 6))[0] == 2
    code, messages = attempt([*run.command, "seed=1"])
    assert code == 2 and "holds a different run" in messages[-1]
    assert (run.out / "checkpoints" / "step-5.zip").exists()
    assert "Resuming" not in run.resume()


def test_a_killed_run_does_not_give_way_and_its_damaged_checkpoint_says_what_to_do(run):
    assert attempt(run.command, Fault(kill, "_backward", 7))[0] == -signal.SIGKILL
    assert "holds a different run" in attempt([*run.command, "train.lr=0.5"])[1][-1]
    os.truncate(run.out / "checkpoints" / "step-6.zip", 1000)
    code, messages = attempt(run.command)
    assert code == 2 and "step-6.zip is damaged" in messages[-1] and "Delete the step-*.zip" in messages[-1]
    for path in run.out.glob("checkpoints/step-*.zip"):
        path.unlink()
    run.resume()


def test_no_flipped_bit_of_a_checkpoint_is_misread(tmp_path):
    checkpoints, history, draw = Checkpoints(tmp_path), History([0.5]), random.Random(0)
    checkpoints.write(history, {"weight": paddle.to_tensor([1.0, 2.0])})
    sound, refused = (path := tmp_path / "step-1.zip").read_bytes(), 0
    for place in range(len(sound)):
        for bit in {0, 3, draw.randrange(8)}:
            path.write_bytes(sound[:place] + bytes([sound[place] ^ 1 << bit]) + sound[place + 1 :])
            try:
                assert checkpoints.read(1, {"weight": (weight := paddle.zeros([2]))}) == history
                assert weight.tolist() == [1, 2]
            except MedclsError:
                refused += 1
    assert refused > len(sound)
