from concurrent.futures import ThreadPoolExecutor


def test_a_few_texts_are_explained(served):
    client = served(explained=2)
    reply = client.post("/predict", json={"texts": ["Is there a cure?", None], "explain": True})
    explained, empty = reply.json()["predictions"]
    assert explained["explanation"] == [{"word": "cure", "label": "cure", "weight": 3.0, "spans": [[11, 15]]}]
    assert "explanation" not in empty
    assert client.post("/predict", json={"texts": ["a"] * 3, "explain": True}).status_code == 413


def test_a_failure_while_explaining_is_a_500_that_quotes_nothing(served, caplog):
    client = served()
    assert client.post("/predict", json={"texts": ["poi治son"], "explain": True}).status_code == 500
    assert "RuntimeError" in caplog.text and "poison" not in caplog.text
    assert client.get("/health").json()["waiting"] == 0


def test_a_request_that_is_being_explained_counts_as_queued(served, until):
    client = served(queue=1)
    scorer, scores = client.scorer, client.scorer.scores

    def hold_the_second_call(documents):
        if len(scorer.batches) == 1:
            scorer.free.clear()
        return scores(documents)

    scorer.scores = hold_the_second_call
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, "/predict", json={"texts": ["a cure"], "explain": True})
        until(lambda: len(scorer.batches) == 2)
        refused = client.post("/predict", json={"texts": ["cost"]})
        scorer.free.set()
    assert (refused.status_code, slow.result().status_code) == (503, 200)
