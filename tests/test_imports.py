import subprocess
import sys

# import-linter lets these reach Paddle, and cannot see that they do so only inside functions.
DOORS = "medcls.classifier, medcls.export, medcls.families.hsln, medcls.families.prompt, medcls.runs.running"


def test_the_modules_that_call_for_paddle_import_without_it():
    script = f"import sys; sys.modules.update(paddle=None, paddlenlp=None, numba=None); import {DOORS}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
