"""A study on a real Ray cluster."""

import subprocess
import sys


def test_a_study_runs_on_ray_and_survives_a_failure(cluster, write_study, read_table, tmp_path):
    address, environment, _ = cluster
    study = write_study(axes={"layers": [1, 9, 2]})
    command = [sys.executable, "-m", "medcls", "study", study, "out=out", "--ray", address]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 2 and "layers=9: layers is 9" in done.stderr, done.stderr
    assert "Training on" not in done.stderr  # that happened in Ray's process
    assert [row["layers"] for row in read_table("runs")] == ["1", "2"]
    assert len(list((tmp_path / "out" / "runs").glob("*/metrics.json"))) == 2
