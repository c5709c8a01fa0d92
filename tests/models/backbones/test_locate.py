import errno
import hashlib
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, file_download
from huggingface_hub.utils import are_progress_bars_disabled

from medcls.errors import MedclsError
from medcls.models.backbones import hub, load_backbone
from medcls.models.backbones.builtin import BUILTINS
from medcls.models.backbones.config import read_settings
from tests import tiny

COMMIT = "c" * 40
ERNIE = "ernie-health-chinese"


class Hub(BaseHTTPRequestHandler):
    """Serves the server's folder as the repository `lab/tiny`, and its files under any other path."""

    def do_HEAD(self):
        self.server.requests.append(name := self.path.split("/")[-1])
        file, body = self.server.folder / name, None
        if self.path == "/api/models/lab/tiny":
            siblings = [{"rfilename": path.name} for path in self.server.folder.iterdir()]
            body = json.dumps({"id": "lab/tiny", "sha": COMMIT, "siblings": siblings}).encode()
        elif file.is_file() and name not in self.server.broken:
            body = file.read_bytes()
        self.send_response(200 if body else 404)
        if self.path.startswith("/api") and not body:
            self.send_header("X-Error-Code", "RepoNotFound")
        body = body or b""
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Stands in for Hugging Face and for PaddleNLP's host, with empty caches."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder = tiny.write_checkpoint(tmp_path / "served", "ernie_health")
        server.requests, server.broken = [], set()
        url = f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": url,
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        assert file_download.hf_hub_url("lab/tiny", "config.json").startswith(url)
        monkeypatch.setenv("PPNLP_HOME", str(tmp_path / "paddlenlp"))
        local = BUILTINS[ERNIE]._replace(
            weights_url=f"{url}/{ERNIE}.pdparams",
            vocabulary_url=f"{url}/vocab.txt",
            settings=read_settings(server.folder / "config.json"),
        )
        monkeypatch.setitem(BUILTINS, ERNIE, local)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_hugging_face_is_asked_once_and_only_for_what_is_needed(server, capfd):
    for extra in ("pytorch_model.bin", "tf_model.h5", "modeling.py"):
        (server.folder / extra).write_text("unused")
    bars_were_disabled = are_progress_bars_disabled()
    assert "mts.bias" in load_backbone("lab/tiny").weights
    needed = {"tiny", "config.json", "vocab.txt", "tokenizer_config.json", "model_state.pdparams"}
    assert set(server.requests) == needed
    assert capfd.readouterr() == ("", "")
    assert are_progress_bars_disabled() == bars_were_disabled

    server.requests.clear()
    assert load_backbone("lab/tiny").name == "lab/tiny"
    assert server.requests == []


def test_a_failed_download_names_an_override_and_can_be_repeated(server):
    server.broken.add("model_state.pdparams")
    with pytest.raises(
        MedclsError, match=r"backbone=/path/to/folder.*backbone=google-bert/bert-base-uncased"
    ):
        load_backbone("lab/tiny")
    server.broken.clear()
    assert load_backbone("lab/tiny").family == "electra"


def test_another_architecture_is_refused_before_its_weights_download(server):
    (server.folder / "config.json").write_text('{"model_type": "mpnet"}')
    with pytest.raises(MedclsError, match="mpnet"):
        load_backbone("lab/tiny")
    assert "model_state.pdparams" not in server.requests


def test_a_misspelt_name_gets_the_nearest_one():
    with pytest.raises(MedclsError, match=f"Did you mean {ERNIE}"):
        load_backbone("ernie-helth-chinese")


@pytest.mark.parametrize("name", ["", "./missing", "/no/such/folder", "runs/a/model", "我的模型"])
def test_a_missing_folder_is_not_looked_up(server, name):
    with pytest.raises(MedclsError, match="is not a folder"):
        load_backbone(name)
    assert server.requests == []


def test_a_file_is_answered_with_its_folder(server):
    with pytest.raises(MedclsError, match="Give its folder"):
        load_backbone(str(server.folder / "vocab.txt"))


def test_a_paddlenlp_name_downloads_into_paddlenlps_cache(server, tmp_path):
    with pytest.raises(MedclsError, match="backbone=google-bert/bert-base-chinese"):
        load_backbone(ERNIE)
    (server.folder / "model_state.pdparams").rename(server.folder / f"{ERNIE}.pdparams")
    assert "mts.bias" in load_backbone(ERNIE).weights
    cache = tmp_path / "paddlenlp" / "models" / ERNIE
    assert {path.name for path in cache.iterdir()} == {"model_state.pdparams", "vocab.txt"}

    server.requests.clear()
    load_backbone(ERNIE)
    assert load_backbone(str(cache)).family == "electra"
    assert server.requests == []


def test_a_builtin_model_fetched_by_hand_needs_no_configuration(server):
    (server.folder / "config.json").unlink()
    (server.folder / "model_state.pdparams").rename(server.folder / f"{ERNIE}.pdparams")
    assert load_backbone(str(server.folder)).config.layer_norm_eps == 1e-5


def test_a_folder_from_an_older_paddlenlps_cache(server):
    (server.folder / "config.json").rename(server.folder / "model_config.json")
    (server.folder / "model_state.pdparams").rename(server.folder / f"{ERNIE}.pdparams")
    assert "mts.bias" in load_backbone(str(server.folder)).weights


@pytest.mark.parametrize("name", ["lab/tiny", ERNIE])
def test_a_cached_backbone_touches_no_socket(server, monkeypatch, name):
    (server.folder / f"{ERNIE}.pdparams").hardlink_to(server.folder / "model_state.pdparams")
    fingerprint = load_backbone(name).fingerprint()
    for owner, call in ((socket, "getaddrinfo"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, call, lambda *_, **__: pytest.fail("It went to the network."))
    assert load_backbone(name).fingerprint() == fingerprint


@pytest.mark.parametrize(
    ("error", "reason"),
    [(RuntimeError("CAS service error"), "RuntimeError"), (OSError(errno.ENOSPC, "No space"), "No space")],
)
def test_a_failure_inside_the_downloader_is_a_message(monkeypatch, error, reason):
    def fail(*_):
        raise error

    monkeypatch.setattr(hub, "hf_hub_download", fail)
    with pytest.raises(MedclsError, match=rf"downloading it failed \({reason}\)"):
        load_backbone("lab/tiny")


def test_deleting_the_file_that_the_message_names_mends_the_cache(tmp_path):
    load_backbone("lab/tiny")
    next((tmp_path / "hub").rglob("model_state.pdparams")).write_bytes(b"damaged")
    with pytest.raises(MedclsError) as refusal:
        load_backbone("lab/tiny")
    (tmp_path / re.search("delete (.*) and download", str(refusal.value))[1]).unlink()
    assert "mts.bias" in load_backbone("lab/tiny").weights
