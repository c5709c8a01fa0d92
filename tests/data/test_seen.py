import random
from dataclasses import replace

import numpy as np
import pytest

from medcls.data import Document
from medcls.data.groups import with_groups
from medcls.data.seen import Seen
from medcls.errors import MedclsError

NOTE = "A man of 61 reports sharp chest pain after climbing two flights, with nausea but no fever or cough."


def rows(*texts):
    return [Document(str(i), (text,) if text else ()) for i, text in enumerate(texts)]


def random_words(draw, count):
    return ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(count)]


def test_copies_and_long_near_copies_are_recognised():
    seen = Seen.of_texts(rows("how is covid spread", "", NOTE, "HER2+"))
    old = rows("How is COVID spread?", NOTE.upper(), NOTE.replace("sharp", "dull"))
    new = rows("how is covid treated", "", "HER2-", " ".join(reversed(NOTE.split())))
    assert seen.holds(old + new).tolist() == [True] * 3 + [False] * 4


def test_rows_keep_their_places_across_batches():
    draw = random.Random(0)
    documents = rows(*(" ".join(random_words(draw, draw.choice([2, 200]))) for _ in range(700)))
    assert Seen.of_texts(documents[::2]).holds(documents).tolist() == [True, False] * 350


@pytest.mark.parametrize("answer_words", [1, 5, 30, 100])
def test_a_form_with_new_answers_is_new(answer_words):
    draw = random.Random(0)
    form = random_words(draw, 100)
    documents = rows(*(" ".join(form + random_words(draw, answer_words)) for _ in range(200)))
    assert Seen.of_texts(documents[:100]).holds(documents).tolist() == [True] * 100 + [False] * 100


def test_groups_are_recognised_apart_from_texts():
    visits = [Document("1", ("cough",), group="0"), Document("2", ("rash",))]
    later = [Document("3", ("gout",), group="0"), Document("4", ("0",), group="cough"), visits[1]]
    assert Seen.of_groups(visits).holds(later).tolist() == [True, False, False]
    assert (Seen.of_groups(visits) | Seen.of_texts(visits)).holds(later).tolist() == [True, False, True]
    assert not Seen.of_groups(visits).holds(with_groups([replace(later[0], group="")])).any()


def test_nothing_holds_nothing(tmp_path):
    Seen.of_texts([]).save(tmp_path / "seen.npy")
    seen = Seen.load(tmp_path / "seen.npy")
    assert (len(seen), seen.holds(rows(NOTE)).tolist(), seen.holds([]).tolist()) == (0, [False], [])


def test_the_same_rows_give_the_same_bytes(tmp_path):
    Seen.of_texts(rows(NOTE, "cough")).save(tmp_path / "a")
    Seen.of_texts(rows("cough", NOTE, NOTE)).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert Seen.load(tmp_path / "a").holds(rows(NOTE, "rash")).tolist() == [True, False]


def test_damage_is_refused(tmp_path):
    path = tmp_path / "seen.npy"
    Seen.of_texts(rows(NOTE)).save(path)
    whole = path.read_bytes()
    np.save(path, np.array([{}]), allow_pickle=True)
    flipped = whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]
    for damaged in (path.read_bytes(), b"", whole[:-8], flipped, whole.replace(b"(14,)", b"((4,)")):
        path.write_bytes(damaged)
        with pytest.raises(MedclsError, match=r"seen\.npy.*damaged"):
            Seen.load(path)


@pytest.mark.parametrize("choices", [2, 100, 2000])
def test_a_form_with_answers_between_its_words_is_new(choices):
    draw = random.Random(0)
    form, answers = random_words(draw, 180), random_words(draw, choices)
    filled = ([word if i % 4 else draw.choice(answers) for i, word in enumerate(form)] for _ in range(200))
    documents = rows(*map(" ".join, filled))
    assert Seen.of_texts(documents[:100]).holds(documents).tolist() == [True] * 100 + [False] * 100


def test_a_chinese_word_counts_as_two_characters():
    seen = Seen.of_texts(rows(*(f"石家庄治疗{name}的医院哪家比较好" for name in ("脑梗塞", "脑出血"))))
    assert len(seen) == 2


def test_keys_never_change():
    """Saved models hold them."""
    document = Document(
        "1", ("Ｈb 10.5, HER2+ café.", "头痛发热三天 " + NOTE), is_abstract=True, group="P007"
    )
    assert Seen.of_groups([document]).keys.tolist() == [11575416283586149332]
    assert Seen.of_texts([document]).keys.tobytes().hex() == (
        "04c1f5f909efbf15e235608d81cdfe24967f81853cb3b02a2961c144b8ee4a510e0e0681fb35c065"
        "857ef7f26b825d66ffcfc436ff244a7a0a3d388d87fa9b7b84bc985500bea491d498c752e9126d94"
        "0e2b42b5e7945497dc038d3cf75a58990f35d4cdd46fffa3"
    )
