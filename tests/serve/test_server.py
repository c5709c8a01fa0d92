import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

MODEL = Path(__file__).parents[1] / "saved_models" / "v1_queries"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_serves_until_a_signal_and_logs_no_text(stop):
    command = [sys.executable, "-m", "medcls", "serve", MODEL, "--port", "0", "--precision", "fp32"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            url = next(m[0] for line in server.stdout if (m := re.search(r"http://127\.0\.0\.1:\d+", line)))
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                for _ in range(3):
                    assert client.post("/predict?text=Mrs+Li", json={"texts": ["Лидия Иванова"]}).is_success
                server.send_signal(stop)  # with the connection still open
                assert server.wait(60) == 0
            warning, last = server.stdout.read().splitlines()
        finally:
            server.kill()
    assert (warning.endswith("tokens are unknown to the model."), last) == (True, "Stopped.")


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
