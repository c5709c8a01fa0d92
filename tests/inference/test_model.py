import os
from pathlib import Path

import pytest

from medcls import MedclsError
from medcls.data import Document
from medcls.families.saved import load_model
from medcls.inference.model import chunks

SAVED = Path(__file__).parents[1] / "saved_models"


@pytest.fixture
def model():
    return load_model(SAVED / "v1_queries", precision="fp32")


def test_growing_chunks_start_small_and_lose_nothing():
    documents = [Document(str(number), ("text",)) for number in range(10_000)]
    grown = list(chunks(documents, growing=True))
    assert list(map(len, grown)) == [16, 64, 256, 1024, 4096, 4096, 448]
    assert [document for chunk in grown for document in chunk] == documents
    assert list(map(len, chunks(documents))) == [4096, 4096, 1808]


def test_an_empty_folder_that_cannot_be_replaced_is_refused(model, tmp_path, monkeypatch):
    for name in ("here", "target", "volume", "plain"):
        (tmp_path / name).mkdir()
    (tmp_path / "link").symlink_to(tmp_path / "target")
    monkeypatch.chdir(tmp_path / "here")
    monkeypatch.setattr(os.path, "ismount", lambda path: path == tmp_path / "volume")
    for folder in (Path(), tmp_path / "here", tmp_path / "link", tmp_path / "volume"):
        with pytest.raises(MedclsError, match="new folder inside it"):
            model.save(folder)
    model.save(tmp_path / "plain")
    assert load_model(tmp_path / "plain", precision="fp32").manifest == model.manifest


def test_unknown_tokens_are_warned_of_once(model, caplog):
    for _ in range(3):
        model.probabilities([Document("1", ("Лидия Иванова",))])
    assert caplog.text.count("unknown to the model") == 1
