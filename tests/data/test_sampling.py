from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data import Document, hold_out, take_fraction, take_shots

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
