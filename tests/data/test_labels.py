import pytest

from medcls.data import Document, conform_labels, label_names, unify_labels
from medcls.errors import MedclsError


def labelled(*labels):
    return [
        Document(str(i), ("a",), (label,), origin=f"dev.csv, row {i}") for i, label in enumerate(labels, 2)
    ]


def test_the_commonest_spelling_wins():
    assert label_names(unify_labels(labelled("sign", "Sign ", " Sign", "Sign.", "Age"))) == ["Age", "Sign"]


def test_one_class_names_the_file():
    with pytest.raises(MedclsError, match=r"dev\.csv has only the label 'a'"):
        label_names(labelled("a", "a"))


def test_conforming_maps_ignores_and_refuses():
    documents = labelled("methods", "Other")
    assert [d.labels for d in conform_labels(documents, ["METHODS"], ["OTHER"])] == [("METHODS",), (None,)]
    with pytest.raises(MedclsError, match=r"dev\.csv, row 3: the label 'Other'"):
        conform_labels(documents, ["METHODS"])


def test_whole_numbers_conform_however_they_are_written():
    found = conform_labels(labelled("1.0", "2", "101.0"), ["1", "2.0", "101"])
    assert [document.labels for document in found] == [("1",), ("2.0",), ("101",)]
    assert [d.labels for d in conform_labels(labelled("1", "1.0"), ["1", "1.0"])] == [("1",), ("1.0",)]
