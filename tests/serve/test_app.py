import json
import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from pydantic import ValidationError

from medcls.families.saved import load_model
from medcls.serve.schema import Answer, Question

SAVED = Path(__file__).parents[1] / "saved_models"
JSON = {"Content-Type": "application/json"}
ABSTRACT = "BACKGROUND: Sleep is poor. We asked why. RESULTS: It fell by 3.5% (p = 0.04)."


def ask(client, *texts, **fields):
    return client.post("/predict", json={"texts": texts, **fields})


def held_up(client, until, pool, texts):
    """Futures of one request for each text: the first is in the model, and the rest wait in the queue."""
    client.scorer.free.clear()
    futures = [pool.submit(ask, client, texts[0])]
    until(lambda: client.scorer.batches)
    futures += [pool.submit(ask, client, text) for text in texts[1:]]
    until(lambda: client.get("/health").json()["waiting"] == len(texts) - 1)
    return futures


@pytest.mark.parametrize(
    ("name", "text"), [("v1_queries", "头痛吃药"), ("v1_abstracts", ABSTRACT), ("v1_hsln", ABSTRACT)]
)
def test_gives_the_records_of_medcls_predict(served, cli, tmp_path, name, text):
    texts = [text, "", text[:3]]
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    _, out, _ = cli("predict", SAVED / name, tmp_path / "in.jsonl", "--precision", "fp32")
    client = served(load=lambda: load_model(SAVED / name, precision="fp32"))
    assert ask(client, *texts).json()["predictions"] == [json.loads(line) for line in out.splitlines()]


def test_probabilities_belong_to_their_texts(served):
    response = ask(served(), None, "the cure", " ", "the cost", probabilities=True)
    records = response.json()["predictions"]
    assert [record["label"] for record in records] == [None, "cure", None, "cost"]
    assert records[1]["probabilities"] == {"cost": 0.047426, "cure": 0.952574}
    assert records[3]["probabilities"] == {"cost": 0.952574, "cure": 0.047426}
    assert Answer.model_validate_json(response.content).model_dump(exclude_unset=True) == response.json()


def test_an_abstract_is_a_string_or_its_sentences(served):
    client = served(abstracts=True)
    texts = ["A cure. Its cost.", ["A cure. Its cost."], []]
    response = ask(client, *texts, titles=["Trial", None, ""], probabilities=True)
    records = response.json()["predictions"]
    assert [len(record["sentences"]) for record in records] == [2, 1, 0]
    assert [record.get("title") for record in records] == ["Trial", None, None]
    assert Answer.model_validate_json(response.content).model_dump(exclude_unset=True) == response.json()
    assert ask(client).json() == {"predictions": []}


def test_waiting_requests_share_a_batch_on_the_thread_that_loaded_the_model(served, until):
    client, texts = served(), [f"{label} {n}" for n in range(4) for label in ("cost", "cure")]
    with ThreadPoolExecutor(8) as pool:
        futures = held_up(client, until, pool, texts)
        client.scorer.free.set()
    records = [future.result().json()["predictions"][0] for future in futures]
    assert [(record["text"], record["label"]) for record in records] == [(text, text[:4]) for text in texts]
    assert [len(batch) for batch in client.scorer.batches] == [1, 7]
    assert len(client.scorer.threads) == 1


def test_a_failure_spares_its_batch_and_is_logged_without_the_text(served, until, caplog):
    caplog.set_level(logging.DEBUG)
    client = served()
    with ThreadPoolExecutor(4) as pool:
        futures = held_up(client, until, pool, ["cost", "cure", "poison of Mrs Li", "cost"])
        client.scorer.free.set()
    assert [future.result().status_code for future in futures] == [200, 200, 500, 200]
    assert "RuntimeError" in caplog.text
    assert "Mrs Li" not in caplog.text + futures[2].result().text


def test_a_full_queue_refuses_and_recovers(served, until):
    client = served(queue=2)
    with ThreadPoolExecutor(3) as pool:
        futures = held_up(client, until, pool, ["cost"] * 3)
        refused = ask(client, "cure")
        client.scorer.free.set()
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
    assert [future.result().status_code for future in futures] == [200] * 3
    assert ask(client, "cure").status_code == 200


def test_shutdown_answers_what_was_accepted(served, until):
    client = served()
    with ThreadPoolExecutor(3) as pool:
        futures = held_up(client, until, pool, ["cost"] * 3)
        client.server.should_exit = True
        until(lambda: not client.server.servers[0].is_serving())
        client.scorer.free.set()
    assert [future.result().status_code for future in futures] == [200] * 3


def test_limits_on_size(served):
    client = served(abstracts=True, body_bytes=100, texts=2, sentences=3)
    body = b'{"texts": ["cost"]}'.ljust(100)
    for content, status in (body, 200), (body + b" ", 413):
        assert client.post("/predict", content=content, headers=JSON).status_code == status
        chunks = iter([content[:60], content[60:]])
        assert client.post("/predict", content=chunks, headers=JSON).status_code == status
    assert ask(client, "One. Two.", "Three.").status_code == 200
    assert "2 texts" in ask(client, "a", "b", "c").json()["detail"]
    assert "3 sentences" in ask(client, "One. Two.", "Three. Four.").json()["detail"]


def test_an_unfinished_body_is_given_up_quietly(served, caplog):
    client = served(body_seconds=0.1)
    start = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as leaving:
        leaving.sendall(start + b"Content-Length: 9\r\n\r\n{")
    for length, status in (9, b"408"), (10**12, b"413"):
        with socket.create_connection(("127.0.0.1", client.base_url.port), 60) as stalled:
            stalled.sendall(start + b"Content-Length: %d\r\n\r\n{" % length)
            assert stalled.recv(100).startswith(b"HTTP/1.1 " + status)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_mistakes_are_named_and_never_quoted(served, caplog):
    caplog.set_level(logging.DEBUG)
    client = served()
    causes = {
        b"Mrs Li": "Invalid JSON",
        b'"Mrs Li"': "body",
        b'{"texts": "Mrs Li"}': "texts",
        b'{"texts": ["a", {"Mrs Li": 1}]}': "texts[1]",
        b'{"texts": [["Mrs Li"]]}': "texts[0] is a list",
        b'{"texts": [], "Mrs Li": 1}': "The only fields are",
        b'{"texts": ["Mrs Li"], "titles": []}': "1 texts and 0 titles",
        b'{"texts": ["Mrs Li \\ud83d"]}': "Invalid JSON",
        '{"texts": ["Mrs Li 糖尿病"]}'.encode("gbk"): "not UTF-8",
        b"[" * 100_000: "Invalid JSON",
    }
    for body, cause in causes.items():
        response = client.post("/predict", content=body, headers=JSON)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)
        assert "Mrs Li" not in response.text + caplog.text
    assert client.post("/predict", data={"texts": "cost"}).status_code == 415
    assert client.post("/predict", content='{"texts": []}'.encode("utf-8-sig"), headers=JSON).is_success


def test_loopback_answers_only_to_its_own_names(served):
    client = served()
    own, foreign = ["LOCALHOST:80", "127.0.0.1", "[::1]:80"], ["example.org", "localhost.example.org:80", ""]
    statuses = [client.get("/health", headers={"Host": host}).status_code for host in own + foreign]
    assert statuses == [200] * 3 + [400] * 3


def test_describes_itself(served):
    client = served(texts=7)
    health = client.get("/health").json()
    assert (health["status"], health["labels"], health["limits"]["texts"]) == ("ok", ["cost", "cure"], 7)
    predict = client.get("/openapi.json").json()["paths"]["/predict"]["post"]
    assert predict["requestBody"]["content"]["application/json"]["schema"]["required"] == ["texts"]
    assert "7 texts" in predict["responses"]["413"]["description"]
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_a_list_of_wrong_sentences_is_refused_at_the_first():
    with pytest.raises(ValidationError) as refusal:
        Question.model_validate_json(json.dumps({"texts": [[0] * 1000]}))
    assert refusal.value.error_count() == 3  # it is no string or object, and its first item is not one
