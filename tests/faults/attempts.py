"""Runs a command in a process of its own, and lets a fault strike it at a chosen line of medcls."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import medcls

PACKAGE = f"{Path(medcls.__file__).parent}{os.sep}"
# Modules that keep state on disk: a kill inside any other is the same as one on the line that called it.
WATCHED = (
    *("files.py", "inference/model.py", "models/weights.py", "data/writing.py", "report/page.py"),
    *("training/loop.py", "training/checkpoints.py", "fitting/score_cache.py"),
    *("runs/running.py", "runs/results.py", "labelling/", "study/cell.py", "study/running.py"),
    *("report/study_report.py", "pubmed/builder.py", "pubmed/store.py", "pubmed/writing.py"),
)
# One process imports these, computes nothing, and forks every attempt.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        *("pytest", "unittest.mock", "medcls.cli", "medcls.runs.results", "medcls.labelling"),
        *("medcls.study", "medcls.study.figures", "medcls.pubmed.builder", "medcls.models.tfidf"),
        *("medcls.metrics", "matplotlib.figure", "matplotlib.backends.backend_svg", "sklearn.metrics"),
        *("medcls.runs.running", "medcls.families.tfidf", "medcls.training.prompt_setup"),
    ]
)


def kill(frame):
    stack = [each.f_code.co_name for each, _ in traceback.walk_stack(frame)]
    print(json.dumps(stack), file=sys.stderr, flush=True)
    signal.raise_signal(signal.SIGKILL)


def ctrl_c(frame):
    signal.raise_signal(signal.SIGINT)


def ctrl_c_twice(frame):
    ctrl_c(frame)
    ctrl_c(frame)


def full_disk(frame):
    """From now on the system refuses to write past a file's tenth byte."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))


@dataclass
class Fault:
    """`strike` is called at the `count`th visit to `place`: a function's name, or a line of the diary."""

    strike: object = None
    place: str = ""
    count: int = 1
    work: tuple = ()  # names of functions; the lines that run under any of them are work
    diary: Path | None = None  # where to list those lines as they ran, each as "outer/inner@file:number"
    under_way: list = field(default_factory=list)
    lines: list = field(default_factory=list)

    def on_call(self, frame, event, value):
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if not file.startswith(PACKAGE):
            return None
        self.visit(name, frame)
        if name in self.work:
            self.under_way.append(name)
        frame.f_trace_lines = bool(self.under_way) and file.removeprefix(PACKAGE).startswith(WATCHED)
        return self.on_line if frame.f_trace_lines or name in self.work else None

    def on_line(self, frame, event, value):
        if event == "return" and frame.f_code.co_name in self.work:
            self.under_way.pop()
        elif event == "line":
            file = frame.f_code.co_filename.removeprefix(PACKAGE)
            self.lines.append(f"{'/'.join(self.under_way)}@{file}:{frame.f_lineno}")
            self.visit(self.lines[-1], frame)
        return self.on_line

    def visit(self, place, frame):
        self.count -= place == self.place
        if place == self.place and self.count == 0:
            self.strike(frame)


def attempt(command, fault=None):
    """The exit code, and the lines of stderr."""
    receiver, sender = PROCESSES.Pipe(duplex=False)
    arguments = [str(word) for word in command]
    process = PROCESSES.Process(target=_run, args=(arguments, fault, sender, dict(os.environ)))
    with receiver, open(receiver.fileno(), encoding="utf-8", closefd=False) as stream:
        with sender:
            process.start()
        messages = stream.read()
    process.join()
    assert "Traceback" not in messages, messages
    return process.exitcode, messages.splitlines()


def _run(arguments, fault, messages, environment):
    from medcls.cli import main

    # The fused kernels are slow to load. tests/runs/test_running.py kills and resumes a run that has them.
    os.environ.update(environment, OMP_NUM_THREADS="1", MEDCLS_KERNELS="plain")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(messages.fileno(), 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    # Small batches give a small job many steps.
    mock.patch("medcls.pubmed.builder.BATCH", 10).start()
    mock.patch("medcls.inference.model.SEGMENTS_AT_ONCE", 25).start()
    mock.patch("medcls.pubmed.eutils.sleep").start()
    mock.patch("time.monotonic", lambda: 0.0).start()  # reports say how long training took
    sys.settrace(fault and fault.on_call)
    try:
        main(arguments)
    finally:
        sys.settrace(None)
        if fault and fault.diary:
            fault.diary.write_text("\n".join(fault.lines))
