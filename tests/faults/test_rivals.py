"""A second command starts while the first is at work in the same folder."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.faults.attempts import PROCESSES, Fault, attempt


def pause(connection, frame):
    connection.send("at work")
    connection.recv()


def check_rival_is_refused(job, function):
    here, there = PROCESSES.Pipe()
    with ThreadPoolExecutor(1) as pool, here, there:
        first = pool.submit(attempt, job.command, Fault(partial(pause, there), function, 3))
        assert here.poll(300), first.result()
        code, messages = attempt(job.command)
        here.send("go on")
        assert first.result()[0] == 0
    assert code == 2 and messages[-1].startswith("error: Another "), messages
    job.check()


def test_a_run(run):
    check_rival_is_refused(run, "_backward")


def test_a_study(study):
    check_rival_is_refused(study, "_backward")


def test_a_corpus_build(corpus):
    check_rival_is_refused(corpus, "fetch")


def test_labelling(labelling):
    check_rival_is_refused(labelling, "_label")
