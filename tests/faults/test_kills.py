import json
import random
import signal
from collections import Counter

from tests.faults.attempts import Fault, attempt, kill

KILLS, KILLS_A_CHAIN = 20, 10


def stage_of(line):
    return line.partition("@")[0]


def survive_kills(job):
    """Kill and resume `job` along chains that each end in its usual bytes. Gives the stages that were hit."""
    draw, visits, stages = random.Random(0), Counter(job.lines), {}
    for moment, line in enumerate(job.lines):
        stages.setdefault(stage_of(line), []).append(moment)
    hits = Counter(dict.fromkeys(stages, 0))

    def moment_in(stage):  # a line that runs once is as likely as a loop's
        return draw.choices(stages[stage], [1 / visits[job.lines[moment]] for moment in stages[stage]])[0]

    while hits.total() < KILLS or not all(hits.values()):
        start, wanted = 0, (sorted(stages, key=hits.get) * KILLS)[:KILLS_A_CHAIN]
        for moment in sorted(set(map(moment_in, wanted))):
            line = job.lines[moment]
            fault = Fault(kill, line, job.lines[start : moment + 1].count(line), job.work)
            code, messages = attempt(job.command, fault)
            if code == 0 and start:  # the resumed job had no need of that line
                job.check()
                job.reset()
                break
            assert code == -signal.SIGKILL, messages
            under_way = [name for name in reversed(json.loads(messages[-1])) if name in job.work]
            assert under_way, "The kill missed the work."
            hits["/".join(under_way)] += 1
            start = moment + 1
        else:
            job.resume()
    return set(hits)


def test_training_with_folds_and_a_teacher(staged_run):
    trainings = {
        f"{fold}{teacher}train" for fold in ("cross_validate/", "") for teacher in ("_ask_teachers/", "")
    }
    assert trainings | {"train/write", "save", "write_results"} <= survive_kills(staged_run)


def test_a_study(study):
    assert {"run_cell", "run_cell/train", "run_cell/write_results", "_report"} <= survive_kills(study)


def test_a_corpus_build(corpus):
    assert {"_download", "_download/add", "write_corpus"} <= survive_kills(corpus)


def test_bulk_labelling(labelling):
    assert {"_write", "_write/add", "publish"} <= survive_kills(labelling)
