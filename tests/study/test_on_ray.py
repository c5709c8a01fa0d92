"""A study on a real Ray cluster of one node, which stays on loopback."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

CLUSTER = """
import sys, tempfile, ray

with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for Ray's sockets
    options = dict(num_cpus=1, num_gpus=0, object_store_memory=80 * 2**20, include_dashboard=False)
    with ray.init("local", _temp_dir=folder, **options) as cluster:
        print(cluster.address_info["gcs_address"], flush=True)
        sys.stdin.read()
"""


@pytest.fixture
def cluster(tmp_path):
    """Its address, and the environment in which to join it."""
    (home := tmp_path / "home").mkdir()
    # Without this file Ray asks the clouds' metadata services where it is, even with usage stats off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    environment = os.environ | loopback | {"HOME": str(home)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], env=environment, cwd=home, **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address, environment
        head.communicate()


def test_a_study_runs_on_ray_and_survives_a_failure(cluster, write_study, read_table, tmp_path):
    address, environment = cluster
    study = write_study(axes={"layers": [1, 9, 2]})
    command = [sys.executable, "-m", "medcls", "study", study, "out=out", "--ray", address]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2 and "layers=9: layers is 9" in done.stderr, done.stderr
    assert "Training on" not in done.stderr  # that happened in Ray's process
    assert [row["layers"] for row in read_table("runs")] == ["1", "2"]
    assert len(list((tmp_path / "out" / "runs").glob("*/metrics.json"))) == 2
