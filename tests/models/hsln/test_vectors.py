import gzip

import numpy as np
import pytest

from medcls import MedclsError
from medcls.data import Document
from medcls.models.hsln import vectors
from medcls.models.hsln.vocabulary import index_words, tokenize

WORDS = ["The", "the", "Aspirin", "new_york-based", "naïve", "rare", "dose"]
VALUES = np.random.default_rng(0).standard_normal((7, 3), np.float32)
VALUES[0, 0] = np.frombuffer(b" \n \n", "<f4")[0]  # bytes that look like separators
ENTRIES = list(zip(WORDS, VALUES, strict=True))
TEXT = ("7 3\n" + "".join(f"{word} {' '.join(map(str, row))} \n" for word, row in ENTRIES)).encode()
BINARY = b"7 3\n" + b"".join(word.encode() + b" " + row.tobytes() + b"\n" for word, row in ENTRIES)
FILES = {
    "text": TEXT,
    "windows": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
    "binary": BINARY,
    "no newlines": b"7 3\n" + b"".join(word.encode() + b" " + row.tobytes() for word, row in ENTRIES),
    "gzip": gzip.compress(BINARY),
}


def test_natural_and_tokenised_text_give_the_same_words():
    natural = tokenize("HbA1c didn't fall in 1,200 (p=.03; 5.5mg).")
    assert natural == tokenize("HbA1c did n't fall in 34 -LRB- p = 0.5 ; 2 mg -RRB- .")
    assert " ".join(natural) == "hba1c didn ' t fall in 0 ( p = 0 ; 0 mg ) ."


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_training_words_and_its_commonest_others(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(vectors, "MOST_WORDS", 5)
    (path := tmp_path / "vectors").write_bytes(FILES[kind])
    words, table = vectors.read_vectors(path, ["", "the", "dose", "absent"])
    assert words == ["", "the", "aspirin", "naïve", "dose"]
    np.testing.assert_array_equal(table, [np.zeros(3), *VALUES[[1, 2, 4, 6]]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "first line"),
        (b"the 0.1 0.2\n", "first line"),
        (BINARY[:-6], "after 6 of 7"),
        (b"2 2\nthe 1 2\ndose 1\n", "line 3"),
        (b"1 2\nthe 1 nan\n", "not finite"),
        (b"1 2\nder 1 2\n", "no word of the training text"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, cause):
    (path := tmp_path / "vectors").write_bytes(content)
    with pytest.raises(MedclsError, match=cause):
        vectors.read_vectors(path, ["", "the"])


def test_words_used_alike_learn_like_vectors():
    texts = [f"patients took {drug} daily" for drug in ("aspirin", "heparin")]
    texts += [f"scores of {thing} fell sharply" for thing in ("pain", "fatigue")]
    sentences, words, _ = index_words([Document("1", tuple(texts))], 99)
    table = dict(zip(words, vectors.learn_vectors(sentences, len(words), 20, 0), strict=True))
    assert table["aspirin"] @ table["heparin"] > table["aspirin"] @ table["pain"] + 1
