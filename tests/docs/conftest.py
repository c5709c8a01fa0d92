import socket
from contextlib import ExitStack

import pytest

from medcls.models.backbones.folder import read_folder
from medcls.recipe import make_recipe
from tests.docs import stand_ins
from tests.docs.reader import Reader
from tests.pubmed.conftest import pubmed  # noqa: F401

STEPS = 2
LAYERS = 7  # the manual freezes six


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    stand_ins.write_cache(home := tmp_path_factory.mktemp("downloads"))
    return home


@pytest.fixture
def small_world(monkeypatch, tmp_path, checkpoint, downloads, plain_kernels):
    """An empty working directory with no network, where every model and data set is tiny and cached."""

    def tiny(kind):
        return lambda *_: read_folder(tmp_path / checkpoint(kind, layers=LAYERS))

    def briefly(*layers):
        return make_recipe(*layers, {"train.max_steps": STEPS})

    def loopback_only(host, *rest, look_up=socket.getaddrinfo, **options):
        assert host == "127.0.0.1", f"the page reached for {host}"
        return look_up(host, *rest, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEDCLS_HOME", str(downloads))
    monkeypatch.setattr("socket.getaddrinfo", loopback_only)
    monkeypatch.setattr("medcls.models.backbones.locate._from_paddlenlp", tiny("ernie_health"))
    monkeypatch.setattr("medcls.models.backbones.hub.from_hub", tiny("bert"))
    monkeypatch.setattr("medcls.fitting.planning.make_recipe", briefly)
    monkeypatch.setattr("medcls.runs.splits.FOLDS", 2)
    monkeypatch.setattr("medcls.fitting.validation.BLEND_FOLDS", 2)


@pytest.fixture
def reader(small_world, monkeypatch, cli, pubmed, queries):  # noqa: F811
    import medcls

    pubmed.add(range(2, 42, 2))
    pubmed.records = {pmid: stand_ins.article(int(pmid)) for pmid in pubmed.records}
    # What a snippet may use without defining it.
    names = {"medcls": medcls, "texts": queries[0], "labels": queries[1], "candidate_ids": [300, 301]}
    with ExitStack() as stack:
        reader = Reader(cli, pubmed.url, names, stack)
        monkeypatch.setattr("medcls.serve.serve", reader.serve)
        yield reader
