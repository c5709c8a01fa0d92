import random
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data import Document
from medcls.data.folds import folds
from medcls.data.groups import with_groups
from medcls.errors import MedclsError


def queries(rows):
    return [Document(str(i), (str(text),), (label,)) for i, (text, label) in enumerate(rows)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from(["a", "b", "c", None]))), st.integers(2, 7))
def test_each_document_is_in_one_fold_with_its_copies(rows, count):
    found, texts = folds(queries(rows), count, 0), {text for text, _ in rows}
    assert sorted(index for fold in found for index in fold) == list(range(len(rows)))
    assert len(found) == min(count, len(texts))
    assert sum(len({rows[index][0] for index in fold}) for fold in found) == len(texts)


def test_labels_are_spread_evenly_and_the_seed_decides():
    labels = "a" * 50 + "b" * 5 + "cdefg"
    documents = queries(enumerate(labels))
    for fold in folds(documents, 5, 0):
        counts = Counter(labels[index] for index in fold)
        assert (counts["a"], counts["b"], len(fold)) == (10, 1, 12)
    assert folds(documents, 5, 0) == folds(documents, 5, 0) != folds(documents, 5, 1)


def test_abstracts_go_by_their_rarest_label():
    documents = [Document(str(i), (f"{i}", "b"), ("x", "rare" if i < 4 else None), True) for i in range(40)]
    assert [sum(index < 4 for index in fold) for fold in folds(documents, 4, 0)] == [1] * 4


def test_one_fold_is_refused():
    with pytest.raises(MedclsError, match="at least 2"):
        folds([], 1, 0)


def test_patients_with_mixed_labels_stay_whole_and_labels_stay_even():
    draw = random.Random(0)
    labels = draw.choices("abc", [10, 4, 1], k=600)
    documents = [replace(row, group=str(draw.randrange(150))) for row in queries(enumerate(labels))]
    found = folds(documents, 5, 0)
    assert sum(len({documents[i].group for i in fold}) for fold in found) == len({d.group for d in documents})
    for fold in found:
        for label in "abc":
            assert sum(labels[i] == label for i in fold) == pytest.approx(labels.count(label) / 5, abs=4)


@pytest.mark.parametrize("seed", range(5))
def test_several_labels_and_none_are_spread(seed):
    labels = [("a",)] * 20 + [()] * 10 + [("a", "b")] * 5 + [("c", "d"), ("c", "e")]
    documents = [Document(str(i), (str(i),), row, several_labels=True) for i, row in enumerate(labels)]
    for fold in folds(documents, 5, seed):
        counts = Counter(label for index in fold for label in labels[index] or ["none"])
        assert (counts["a"], counts["none"], counts["b"], counts["c"] <= 1) == (5, 2, 1, True)


def test_one_group_is_refused():
    with pytest.raises(MedclsError, match=r"data\.group_column"):
        folds([replace(row, group="p") for row in queries(enumerate("abab"))], 2, 0)


def test_a_seed_gives_the_folds_it_always_has():
    assert folds(with_groups(queries(enumerate("aaaaaabbbc"))), 3, 7) == [[0, 3, 8, 9], [1, 2, 7], [4, 5, 6]]
