import errno
import hashlib
import json
import logging
import re
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, file_download
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import are_progress_bars_disabled

from medcls.errors import MedclsError
from medcls.models.backbones import hub, load_backbone
from medcls.models.backbones.builtin import BUILTINS, ON_THE_HUB
from medcls.models.backbones.config import read_settings
from tests import tiny

COMMIT = "c" * 40
ERNIE = "ernie-health-chinese"
BERT, BERT_REPO = "bert-base-chinese", "google-bert/bert-base-chinese"


class Hub(BaseHTTPRequestHandler):
    """Serves the server's folder as two repositories, and its files under any other path."""

    def do_HEAD(self):
        self.server.requests.append(name := self.path.split("/")[-1])
        file, body = self.server.folder / name, None
        if ("paddlenlp" if self.path.startswith("/paddlenlp") else "hub") in self.server.blocked:
            self.close_connection = True  # without an answer
            return b""
        if self.path.partition("?")[0] in ("/api/models/lab/tiny", f"/api/models/{BERT_REPO}"):
            siblings = [
                {"rfilename": path.name, "size": path.stat().st_size} for path in self.server.folder.iterdir()
            ]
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
        server.requests, server.broken, server.blocked = [], set(), set()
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
        settings = read_settings(server.folder / "config.json")
        for name, builtin in list(BUILTINS.items()):
            local = builtin._replace(
                weights_url=f"{url}/paddlenlp/{name}.pdparams",
                vocabulary_url=f"{url}/paddlenlp/vocab.txt",
                settings=settings,
            )
            monkeypatch.setitem(BUILTINS, name, local)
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
    with pytest.raises(MedclsError, match=r"backbone=/path/to/folder.*backbone=bert-base-uncased"):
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


@pytest.fixture
def both_sources(server):
    shutil.copy(server.folder / "model_state.pdparams", server.folder / f"{BERT}.pdparams")
    return load_backbone(str(server.folder)).fingerprint()


@pytest.mark.parametrize(
    ("name", "blocked", "used"),
    [(BERT_REPO, "hub", f"PaddleNLP's {BERT}"), (BERT, "paddlenlp", f"Hugging Face's {BERT_REPO}")],
)
def test_a_blocked_host_gives_way_to_the_other_source(server, both_sources, caplog, name, blocked, used):
    server.blocked.add(blocked)
    caplog.set_level(logging.INFO, "medcls")
    backbone = load_backbone(name)
    assert (backbone.name, backbone.fingerprint()) == (name, both_sources)
    assert f"Using {used}, which is the same model as {name}." in caplog.messages

    server.requests.clear()
    assert load_backbone(BERT).fingerprint() == load_backbone(BERT_REPO).fingerprint() == both_sources
    assert server.requests == []


def test_the_other_source_is_left_alone_while_the_first_answers(server, both_sources, tmp_path):
    load_backbone(BERT_REPO)
    assert not (tmp_path / "paddlenlp").exists()


@pytest.mark.parametrize("name", [BERT, BERT_REPO])
def test_with_both_hosts_blocked_the_message_names_both_and_a_mirror(server, name):
    server.blocked |= {"hub", "paddlenlp"}
    with pytest.raises(
        MedclsError, match=r"(?s)then tried as .*HF_ENDPOINT.*HF_HUB_DISABLE_XET=1"
    ) as refusal:
        load_backbone(name)
    assert BERT_REPO in str(refusal.value) and "/paddlenlp/vocab.txt" in str(refusal.value)
    assert re.findall(r"backbone=(\S+)", str(refusal.value)) == ["/path/to/folder."]


def test_no_other_model_is_taken_in_the_place_of_one_with_a_single_source(server, both_sources):
    server.blocked.add("hub")
    with pytest.raises(MedclsError, match=r"(?s)backbone=bert-base-uncased\n.*HF_ENDPOINT"):
        load_backbone("lab/tiny")
    assert server.requests == ["tiny"]


def test_offline_mode_asks_no_other_host(server, both_sources, monkeypatch):
    def offline(*_):
        raise OfflineModeIsEnabled

    monkeypatch.setattr(hub, "_download", offline)
    with pytest.raises(MedclsError, match="HF_HUB_OFFLINE"):
        load_backbone(BERT_REPO)
    assert server.requests == []


def test_every_second_source_belongs_to_a_builtin():
    assert ON_THE_HUB.keys() <= BUILTINS.keys()
