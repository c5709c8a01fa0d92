import gc
import subprocess
import sys
from pathlib import Path

import pytest

from medcls.collector import no_collections

# import-linter lets these reach Paddle, and cannot see that they do so only inside functions.
DOORS = "medcls.classifier, medcls.export, medcls.families.hsln, medcls.families.prompt, medcls.study"


def test_the_modules_that_call_for_paddle_import_without_it():
    script = f"import sys; sys.modules.update(paddle=None, paddlenlp=None, numba=None); import {DOORS}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("model", "code"), [("v2_onnx", 0), ("v1_queries", 2)])
def test_without_the_training_stack_an_export_labels_and_its_source_says_what_to_install(model, code):
    lacking = dict.fromkeys(("paddle", "paddlenlp", "numba", "sklearn", "scipy", "matplotlib"))
    script = f"import sys; sys.modules.update({lacking}); from medcls.cli import main; main()"
    tests = Path(__file__).parent
    given = ["predict", tests / "saved_models" / model, tests.parent / "medcls/samples/queries_new.txt"]
    done = subprocess.run([sys.executable, "-c", script, *given], capture_output=True, encoding="utf-8")
    assert done.returncode == code and ("without --no-deps" in done.stderr) == bool(code), done.stderr


@pytest.mark.parametrize("host_sets", [gc.enable, gc.disable, gc.freeze])
def test_the_hosts_collector_is_as_it_was_after_an_import(host_sets):
    gc.unfreeze()  # which a server in this process may have left
    host_sets()
    before = gc.isenabled(), bool(gc.get_freeze_count())
    try:
        with no_collections():
            assert not gc.isenabled()
        assert (gc.isenabled(), bool(gc.get_freeze_count())) == before
    finally:
        gc.enable()
        gc.unfreeze()
