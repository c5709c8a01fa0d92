from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data import Document, hold_out, take_fraction, take_shots
from medcls.data.groups import with_groups
from medcls.errors import MedclsError

QUERIES = [Document(str(i), (str(i),), (label,)) for i, label in enumerate("a" * 60 + "b" * 30 + "c")]
ABSTRACTS = [Document(str(i), (str(i), "x"), ("A", "B"), is_abstract=True) for i in range(40)]


def counts(documents):
    return Counter(document.labels[0] for document in documents)


def test_hold_out_is_stratified_and_seeded():
    assert counts(hold_out(QUERIES, 0.2, 0)[1]) == {"a": 12, "b": 6}
    assert hold_out(QUERIES, 0.2, 0) == hold_out(QUERIES, 0.2, 0) != hold_out(QUERIES, 0.2, 1)
    assert len(hold_out(ABSTRACTS, 0.1, 0)[1]) == 4


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from("pqrstuvw"), st.sampled_from("abc"))),
    st.floats(0, 0.9),
    st.integers(0, 9),
)
def test_hold_out_loses_and_leaks_nothing(rows, fraction, seed):
    documents = [Document(f"{i:03}", (text,), (label,)) for i, (text, label) in enumerate(rows)]
    train, held = hold_out(documents, fraction, seed)
    assert train == [document for document in documents if document not in held]
    assert not {d.segments for d in train} & {d.segments for d in held}
    assert set(counts(train)) == set(counts(documents))


def test_shots_are_per_label():
    assert counts(take_shots(QUERIES, 4, 0)) == {"a": 4, "b": 4, "c": 1}
    assert take_shots(QUERIES, 4, 0) != take_shots(QUERIES, 4, 1)
    assert len(take_shots(ABSTRACTS, 4, 0)) == 4


def test_fractions_nest_and_abstracts_are_the_first():
    small, large = take_fraction(QUERIES, 0.1, 3), take_fraction(QUERIES, 0.5, 3)
    assert counts(small) == {"a": 6, "b": 3, "c": 1}
    assert small == [document for document in large if document in small]
    assert take_fraction(ABSTRACTS, 0.1, 3) == ABSTRACTS[:4]


def patients(sizes, labels="ab"):
    groups = [str(patient) for patient, size in enumerate(sizes) for _ in range(size)]
    return [Document(str(i), (str(i),), (labels[i % len(labels)],), group=g) for i, g in enumerate(groups)]


@pytest.mark.parametrize(
    ("sizes", "held_rows"),
    [([4] * 50, 20), ([50, 30, 40], 30), ([90, 110], 90), ([50, 50, 50, 1, 1], 52), ([195, 2, 2, 1], 5)],
)
def test_hold_out_takes_whole_groups_as_near_the_fraction_as_they_allow(sizes, held_rows):
    train, held = hold_out(patients(sizes), 0.1, 0)
    assert len(held) == held_rows
    assert not {d.group for d in train} & {d.group for d in held}


def test_large_groups_are_held_out_no_oftener_than_small_ones():
    documents = patients([10] * 20 + [1] * 200, "a")
    held = [document for seed in range(20) for document in hold_out(documents, 0.2, seed)[1]]
    assert sum(int(document.group) < 20 for document in held) / len(held) == pytest.approx(0.5, abs=0.1)


def test_one_group_is_refused():
    with pytest.raises(MedclsError, match=r"data\.group_column"):
        hold_out(patients([10]), 0.2, 0)


def several(labels):
    return [Document(str(i), (str(i),), tuple(row), several_labels=True) for i, row in enumerate(labels)]


def each_label(documents):
    return Counter(label for document in documents for label in document.labels or ["none"])


def test_several_labels_go_by_the_rarest():
    documents = several(["a"] * 40 + ["ab"] * 10 + [""] * 20)
    fifth = {"a": 10, "b": 2, "none": 4}
    assert each_label(hold_out(documents, 0.2, 0)[1]) == each_label(take_fraction(documents, 0.2, 0)) == fifth
    assert each_label(take_shots(documents, 3, 0)) == {"a": 3, "b": 3, "none": 3}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sets(st.sampled_from("abcde")).map(sorted)), st.floats(0.01, 0.9), st.integers(0, 9))
def test_each_of_several_labels_keeps_a_place(labels, fraction, seed):
    documents = several(labels)
    for kept in (
        hold_out(documents, fraction, seed)[0],
        take_fraction(documents, fraction, seed),
        take_shots(documents, 1, seed),
    ):
        assert set(each_label(kept)) == set(each_label(documents))


def test_a_seed_holds_out_the_rows_it_always_has():
    assert [document.id for document in hold_out(with_groups(QUERIES), 0.05, 7)[1]] == [
        "17",
        "32",
        "39",
        "66",
        "79",
    ]
