import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data import Document
from medcls.data.groups import near_copies, with_groups

NOTE = "the patient reports sharp chest pain after climbing two flights"


def rows(texts, labels=None):
    return [Document(str(i), (text,), (labels[i],) if labels else ()) for i, text in enumerate(texts)]


def are_copies(*texts):
    return len(set(near_copies(rows(texts)))) == 1


def group_sizes(documents):
    return sorted(Counter(document.group for document in with_groups(documents)).values())


@pytest.mark.parametrize(
    "texts",
    [
        ("Chest pain, 5mg.", " chest  PAIN 5 mg", "Ｃｈｅｓｔ-pain (5 mg)", "chestpain 5mg"),
        ("糖尿病怎么治？", "糖尿病 怎么治", "糖尿病怎么治疗"),
        (NOTE, NOTE.replace("sharp", "dull"), NOTE.replace("two", "three steep"), "today " + NOTE),
        (NOTE.replace("sharp chest", "dull back"), NOTE.replace("two flights", "one ladder")),
        ("孩子昨天晚上开始发烧咳嗽应该挂什么科", "宝宝昨天夜里开始发烧咳嗽应该挂什么科"),
        ("???", "？ ？？"),
        ("a\ud800", "A\ud800"),
    ],
)
def test_copies(texts):
    assert are_copies(*texts)


@pytest.mark.parametrize(
    "texts",
    [
        ("how is covid spread", "how is covid treated"),
        ("what is the best treatment for asthma", "what is the best treatment for gout"),
        ("糖尿病怎么治", "高血压怎么治"),
        ("肝癌的治疗方法有哪些", "胃癌的治疗方法有哪些"),
        ("chest pain", "no chest pain"),
        ("HER2+", "HER2-"),
        ("age < 18", "age > 18"),
        ("Hb 10.5", "Hb 105"),
        ("दिल", "दाल"),
        ("???", "!!!"),
        (" ", " "),
        (NOTE, " ".join(reversed(NOTE.split()))),
    ],
)
def test_not_copies(texts):
    assert not are_copies(*texts)


def test_an_abstract_is_its_joined_sentences():
    abstract = Document("a", ("We gave aspirin.", "Pain fell."), is_abstract=True)
    documents = [Document("empty", ()), abstract, *rows(["we gave aspirin; pain fell"]), Document("too", ())]
    assert near_copies(documents) == [0, 1, 1, 3]


def edited(draw, words, count):
    words = list(words)
    for place in draw.sample(range(len(words)), count):
        words[place] = word(draw)
    return " ".join(words)


def word(draw):
    return "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=6))


@pytest.mark.parametrize(("length", "changed"), [(10, 1), (10, 2), (12, 2), (100, 9)])
def test_planted_copies_are_found_without_their_original(length, changed):
    draw = random.Random(0)
    originals = [[word(draw) for _ in range(length)] for _ in range(150)]
    numbers = np.array(
        near_copies(rows([edited(draw, words, changed) for words in originals for _ in range(2)]))
    )
    assert numbers.tolist() == [index - index % 2 for index in range(300)]


def test_copies_are_found_under_boilerplate():
    draw = random.Random(0)
    form = " ".join(word(draw) for _ in range(300))
    answers = [[word(draw) for _ in range(100)] for _ in range(100)]
    numbers = np.array(
        near_copies(rows([f"{form} {edited(draw, words, 2)}" for words in answers for _ in range(2)]))
    )
    assert numbers.tolist() == [index - index % 2 for index in range(200)]


def test_patients_and_copies_link_transitively():
    texts = ["cough", NOTE, NOTE + " today", "rash", "gout", "acne", " ", " "]
    documents = [replace(row, group=group) for row, group in zip(rows(texts), "aabbccde", strict=True)]
    grouped = with_groups(documents)
    names = [document.group for document in grouped]
    assert [names.index(name) for name in names] == [0, 0, 0, 0, 4, 4, 6, 7]
    assert [replace(new, group=new.patient, given_group=None) for new in grouped] == documents


def test_a_chain_stops_at_a_tenth_of_the_rows_with_the_closest_pairs_joined():
    texts = [f"{NOTE} on day {day} in bed {100 + day}{end}" for day in range(100) for end in ("", " again")]
    numbers = np.array(near_copies(rows(texts)))
    assert max(Counter(numbers).values()) == 20
    assert (numbers[::2] == numbers[1::2]).all()


def test_a_chain_leaves_each_label_in_several_groups():
    documents = rows([f"{NOTE} {n}" for n in range(30)] + [str(n) for n in range(370)], "a" * 30 + "b" * 370)
    assert group_sizes(documents)[-1] == 10


def test_given_groups_and_exact_copies_are_never_split():
    assert group_sizes(rows(["cough"] * 50 + ["COUGH!"] * 49 + ["rash"], "ab" * 50)) == [1, 99]
    assert group_sizes([replace(row, group="p") for row in rows(map(str, range(100)))]) == [100]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(), max_size=6))
def test_any_text_is_a_copy_of_itself(texts):
    numbers = np.array(near_copies(rows([f"x{text}" for text in texts] * 2 + texts)))
    assert numbers[: len(texts)].tolist() == numbers[len(texts) : 2 * len(texts)].tolist()
