import json
import os
import subprocess
import sys
from functools import partial
from operator import truediv

import pytest

from medcls import MedclsError
from medcls.workers import Failure, run_jobs, visible_gpus

WORK = """
import os

def card_and_process(job):
    if job == "crash":
        os._exit(1)
    if isinstance(job, os.PathLike) and not job.exists():
        job.touch()
        os._exit(1)
    return os.environ["CUDA_VISIBLE_DEVICES"], os.getpid()
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A function that another process can import."""
    (tmp_path / "card_work.py").write_text(WORK)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    return __import__("card_work").card_and_process


def test_a_failure_does_not_stop_the_other_jobs():
    outcomes = dict(run_jobs(partial(truediv, 6), [2, 0, 3], gpu=False))
    assert outcomes == {0: 3, 1: Failure("ZeroDivisionError: division by zero"), 2: 2}


def test_each_card_has_one_process_of_its_own(work):
    outcomes = dict(run_jobs(work, range(6)))
    assert sorted(outcomes) == list(range(6))
    assert sorted(card for card, _ in set(outcomes.values())) == ["3", "5"]
    assert os.getpid() not in {process for _, process in outcomes.values()}


def test_a_dead_workers_job_is_repeated_but_not_for_ever(work, tmp_path):
    outcomes = dict(run_jobs(work, ["crash", tmp_path / "crashed once", 2]))
    assert "died 3 times" in outcomes[0].cause and (tmp_path / "crashed once").exists()
    assert {outcomes[1][0], outcomes[2][0]} <= {"3", "5"}


def test_workers_end_with_a_killed_command(work, tmp_path):
    script = f"""
import os, card_work, medcls.workers
for _, (card, process) in medcls.workers.run_jobs(card_work.{work.__name__}, [0, 1]):
    print(card, flush=True)
    os._exit(1)
"""
    # This returns only once every process that inherited the pipe has gone.
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=60)
    assert done.stdout.strip() in (b"3", b"5")


def test_jobs_that_want_no_gpu_stay_in_this_process(work):
    assert dict(run_jobs(work, [0], gpu=False)) == {0: ("3,5", os.getpid())}


def test_cards_are_counted_from_the_drivers_listing(tmp_path, monkeypatch):
    listing = "GPU 0: Tesla V100 (UUID: GPU-a)\n  MIG 1g Device 0\nGPU 1: Tesla V100 (UUID: GPU-b)"
    (tmp_path / "nvidia-smi").write_text(f"#!{sys.executable}\nprint({json.dumps(listing)})")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert visible_gpus() == ["0", "1"]
    for chosen, cards in (("", []), ("-1", []), ("1,-1,0", ["1"])):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", chosen)
        assert visible_gpus() == cards


def test_without_ray_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(MedclsError, match="pip install ray"):
        list(run_jobs(abs, [1], ray="127.0.0.1:6379"))
