import csv
import logging
import os
import random
import subprocess
import sys
from functools import cache, partial
from importlib.util import find_spec

import pytest

from tests import tiny

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # as medcls does; some tests import ONNX Runtime themselves

CUES = {"治疗方案": "吃药", "医疗费用": "价钱", "就医建议": "挂号"}


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """checkpoint(kind, **options) is the folder of a tiny backbone."""

    @cache
    def write(kind="ernie_health", **options):
        return str(tiny.write_checkpoint(tmp_path_factory.mktemp(kind) / "backbone", kind, **options))

    return write


@pytest.fixture(scope="session", autouse=True)
def paddlenlps_host_is_never_asked():
    """A Hugging Face id that fails to download would otherwise be tried there."""
    from medcls.download import fetch, size_at

    def from_loopback(ask, url, *rest):
        assert url.startswith("http://127.0.0.1:"), f"a test reached for {url}"
        return ask(url, *rest)

    with pytest.MonkeyPatch.context() as patch:
        for ask in (fetch, size_at):
            patch.setattr(f"medcls.models.backbones.locate.{ask.__name__}", partial(from_loopback, ask))
        patch.setattr("medcls.data.datasets.size_at", partial(from_loopback, size_at))
        yield


@pytest.fixture(scope="session")
def queries():
    """(texts, labels): noise around one telling word, which a tiny untrained encoder can learn to find."""
    draw = random.Random(0)
    labels = [list(CUES)[index % 3] for index in range(120)]
    noise = ["".join(draw.choices("头痛发热咳嗽腹泻孩子老人今天", k=draw.randint(2, 8))) for _ in labels]
    return [text[:2] + CUES[label] + text[2:] for text, label in zip(noise, labels, strict=True)], labels


@pytest.fixture(scope="session")
def table(tmp_path_factory, queries):
    path = tmp_path_factory.mktemp("data") / "clinic.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("主诉", "科室"), *zip(*queries, strict=True)])
    return path


@pytest.fixture
def plain_kernels(monkeypatch):
    """Spares each new process the loading of the fused kernels."""
    monkeypatch.setenv("MEDCLS_KERNELS", "plain")


@pytest.fixture
def cli(capsys):
    """cli(*arguments) runs the command in this process, and gives its exit code, stdout and stderr."""
    from medcls import progress
    from medcls.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    display = progress.display.get()
    yield run
    progress.display.set(display)


@pytest.fixture(autouse=True)
def library_logging():
    """Undo the command line's logging set-up, which would hide messages from later tests."""
    yield
    logger = logging.getLogger("medcls")
    logger.handlers, logger.propagate = [logging.NullHandler()], True
    logger.setLevel(logging.NOTSET)


# The head must come from ray.init: one from `ray start` or cluster_utils reports home that reports are off.
TWO_NODES = """
import sys, tempfile, time, ray
from ray._private.node import Node
from ray._private.parameter import RayParams

with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for Ray's sockets
    size = dict(num_cpus=1, num_gpus=0, object_store_memory=80 * 2**20)
    with ray.init("local", _temp_dir=folder, include_dashboard=False, **size) as cluster:
        address = cluster.address_info["gcs_address"]
        ports = dict(node_manager_port=0, min_worker_port=0, max_worker_port=0, dashboard_agent_listen_port=0)
        second = Node(RayParams(gcs_address=address, node_ip_address="127.0.0.1", **ports, **size))
        while len(ray.nodes()) < 2:
            time.sleep(0.1)
        print(address, flush=True)
        sys.stdin.read()
        second.kill_all_processes(check_alive=False, wait=True)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two Ray nodes on loopback: their address, the environment in which to join, and their parent's pid."""
    if not find_spec("ray"):
        pytest.skip("needs the ray extra")
    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks the clouds' metadata services where it is, even with usage stats off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    environment = os.environ | loopback | {"HOME": str(home)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TWO_NODES], env=environment, cwd=home, **pipes) as head:
        address = head.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield address, environment, head.pid
        head.communicate()
