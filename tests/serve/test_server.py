import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import medcls

MODEL = Path(__file__).parents[1] / "saved_models" / "v1_queries"

pytestmark = pytest.mark.usefixtures("plain_kernels")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_until_a_signal_and_logs_no_text(stop, checkpoint, queries, tmp_path):
    medcls.Classifier(checkpoint(), settings={"train.max_steps": 1, "data.calibration": 0}).fit(
        *queries
    ).save(model := tmp_path / "model")
    command = [sys.executable, "-m", "medcls", "serve", model, "--port", "0", "--precision", "fp32"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            url = next(m[0] for line in server.stdout if (m := re.search(r"http://127\.0\.0\.1:\d+", line)))
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                for _ in range(3):
                    response = client.post("/predict?text=Mrs+Li", json={"texts": ["Лидия Иванова"]})
                    assert response.is_success and response.json()["predictions"][0]["note"] == "unreadable"
                server.send_signal(stop)  # with the connection still open
                assert server.wait(60) == 0
            logged = server.stdout.read().splitlines()
        finally:
            server.kill()
    assert logged == ["Stopped."]


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, err = cli("serve", MODEL, "--port", port)
    assert code == 2
    assert f"Port {port} is in use" in err


def test_a_folder_without_a_model_is_named(cli, tmp_path):
    code, _, err = cli("serve", tmp_path, "--port", 0)
    assert code == 2
    assert "holds no model" in err
