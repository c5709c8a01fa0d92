import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from medcls.training.interrupts import deferred_interrupt
from tests.faults.attempts import Fault, attempt, ctrl_c, ctrl_c_twice

NO_TIMED_CHECKPOINTS = "train.checkpoint_seconds=9999"


def interrupt(command, function, call, strike=ctrl_c):
    code, messages = attempt(command, Fault(strike, function, call))
    assert code == 130
    assert [line for line in messages if line.startswith("Stopped.")] == messages[-1:]
    assert "the command to resume" in messages[-1]


@pytest.mark.parametrize("step", [2, 8, 12], ids=["inside an epoch", "at its end", "at the last step"])
def test_training_finishes_its_step_and_saves_it(run, step):
    interrupt([*run.command, NO_TIMED_CHECKPOINTS], "_backward", step)
    assert f"Resuming after step {step}." in run.resume()


def test_a_second_press_does_not_wait_for_the_step(run):
    interrupt(run.command, "_backward", 3, ctrl_c_twice)
    assert "Resuming after step 2." in run.resume()


def test_a_study_saves_its_run_and_starts_no_other(study):
    interrupt(study.command, "_backward", 3)
    assert len(list((study.out / "runs").iterdir())) == 1
    assert "Resuming after step 3." in study.resume()


def test_a_corpus_build_keeps_its_search_and_batches(corpus, pubmed):
    interrupt(corpus.command, "fetch", 3)
    pubmed.requests.clear()
    corpus.resume()
    assert len(pubmed.requests) == 5


def test_labelling_keeps_its_answers(labelling):
    interrupt(labelling.command, "_label", 3)
    assert "41 of them before this command" in labelling.resume()  # a first chunk of 16, and one of 25


@pytest.fixture
def handler():
    """Python's own handler, whatever the tests were started with."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def test_the_handler_is_put_back_after_a_failure(handler):
    with pytest.raises(ZeroDivisionError), deferred_interrupt(True):
        assert handler() is not signal.default_int_handler
        raise ZeroDivisionError
    assert handler() is signal.default_int_handler


def test_threads_and_programs_with_their_own_handler_are_left_alone(handler):
    def during_training():
        with deferred_interrupt(True):
            return handler()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(during_training).result() is signal.default_int_handler
    signal.signal(signal.SIGINT, print)
    assert during_training() is print and handler() is print
