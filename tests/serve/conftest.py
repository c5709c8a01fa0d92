import threading
import time
from contextlib import ExitStack, contextmanager

import httpx
import numpy as np
import pytest

from medcls.inference import Manifest, Model
from medcls.serve import Limits
from medcls.serve.server import create_server, listen
from medcls.targets import Scores


class Keywords:
    """Scores a label by whether the text names it. It can be held up, and fails on the word "poison"."""

    def __init__(self, labels):
        self.labels, self.batches, self.threads = labels, [], {threading.get_ident()}
        self.free = threading.Event()
        self.free.set()

    def scores(self, documents):
        texts = [text for document in documents for text in document.segments]
        self.batches.append(texts)
        self.threads.add(threading.get_ident())
        assert self.free.wait(60)
        if any("poison" in text for text in texts):
            raise RuntimeError(f"cannot read {texts}")
        return Scores.of(
            np.array([[3.0 * (label.lower() in text.lower()) for label in self.labels] for text in texts])
        )


@pytest.fixture
def until():
    def wait(condition):
        for _ in range(6000):
            if condition():
                return
            time.sleep(0.01)
        pytest.fail("it never happened")

    return wait


@pytest.fixture
def served(until):
    """served(...) starts a real server on loopback, and gives a client that has `.scorer` and `.server`."""

    @contextmanager
    def running(labels=("cost", "cure"), abstracts=False, load=None, **limits):
        models = []

        def keywords():
            manifest = Manifest(kind="prompt", labels=labels, abstracts=abstracts, network={}, recipe={})
            models.append(Model(manifest, Keywords(labels)))
            return models[0]

        with listen("127.0.0.1", 0) as listener:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = create_server(load or keywords, "clinic", listener, Limits(**limits))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            until(lambda: server.started)
            try:
                with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                    client.server, client.scorer = server, models[0].scorer if models else None
                    yield client
            finally:
                server.should_exit = True
                thread.join(60)

    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(running(**options))
