"""One label a text, or several."""

import csv
import io
import json
import logging

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from medcls.data import ReadOptions, conform_labels, read_labelled, read_training
from medcls.errors import MedclsError

BOTH = ("heart", "lung")


@pytest.fixture
def table(save):
    def table(*cells):
        written = io.StringIO()
        csv.writer(written).writerows([("text", "label"), *(("a text", cell) for cell in cells)])
        return save("a.csv", written.getvalue())

    return table


def labels(path, **options):
    """A tuple for several labels, a string for one, and None for an unlabelled row."""
    documents = read_labelled(path, ReadOptions(**options))
    return [d.labels if d.several_labels else next(iter(d.labels), None) for d in documents]


@pytest.mark.parametrize("mark", [*";#,、|；＃，｜\n", ", ", " ; "])
def test_a_mark_between_labels_is_found(table, mark):
    path = table(f"heart{mark}lung", f"Lung{mark}heart{mark}", "heart", "lung", "", "-", "[]")
    assert labels(path) == [BOTH, BOTH, ("heart",), ("lung",), None, (), ()]


@pytest.mark.parametrize(
    "cell",
    ['["lung", "heart"]', "['lung', 'heart']", "['lung' 'heart']", "('lung', 'heart')", "[lung, heart]"],
)
def test_a_list_saved_as_text(table, cell):
    assert labels(table(cell, "heart", "lung")) == [BOTH, ("heart",), ("lung",)]


def test_json_lists(save):
    def path(*cells):
        return save("a.json", json.dumps([{"text": "a", "labels": cell} for cell in cells]))

    assert labels(path(["b, c", "a"], "a", [], None)) == [("a", "b, c"), ("a",), (), None]
    assert labels(path(["a"], ["b"])) == ["a", "b"]
    assert read_training(path(["a", "b"]))[1]["label_separator"] == "list"
    with pytest.raises(MedclsError, match="record 2 has several labels"):
        labels(path(["a"], ["a", "b"]), familiar={"label_separator": "none"})
    with pytest.raises(MedclsError, match="zeros and ones"):
        labels(path([0, 1, 0], [1, 0, 0]))


@pytest.mark.parametrize(
    "cells",
    [
        ["Signs, symptoms", "Neoplasms"],
        ["Fracture, left", "Fracture, right", "Sprain, left", "Sprain, right"],
        ["Ward #1", "Ward #2", "C#", "C"],
        ["+", "-"],
        ["[0, 18)", "[18, 65)"],
    ],
)
def test_marks_inside_names_stay(table, cells):
    assert labels(table(*cells)) == cells


def test_a_comma_inside_one_of_several_labels_and_two_marks_in_one_column(table):
    assert labels(table("Signs, symptoms;lung", "lung"))[0] == ("Signs, symptoms", "lung")
    documents, familiar = read_training(table("heart;lung", "lung、heart", "heart", "lung"))
    assert (documents[1].labels, familiar["label_separator"]) == (BOTH, [";", "、"])


@pytest.mark.parametrize(
    "cells",
    [
        ["Anaemia", "Anaemia, unspecified", "Asthma", "Asthma, unspecified"],
        ["skin", "heart;lung"],
        ["heart", "heart,lung", "lung", "Signs, symptoms"],
    ],
)
def test_doubt_is_asked_about(table, cells):
    with pytest.raises(MedclsError, match=r"row 3: cannot tell.*data\.label_separator"):
        labels(table(*cells))
    assert labels(table(*cells), label_separator="none") == cells


def test_other_files_are_read_as_the_training_file_was(table):
    assert labels(table("heart/lung"), label_separator="/") == [BOTH]
    _, familiar = read_training(table("heart,lung", "lung", "heart"))
    assert labels(table("lung，heart", "skin"), familiar=familiar) == [BOTH, ("skin",)]
    assert labels(table("skin"), familiar=familiar) == [("skin",)]
    for single in ({}, read_training(table("heart", "lung"))[1]):
        assert labels(table("heart;lung", "heart"), familiar=single) == ["heart;lung", "heart"]


def test_blank_cells_among_several_labels_are_explained(table, caplog):
    with caplog.at_level(logging.INFO, "medcls"):
        labels(table("heart;lung", "lung", ""))
    assert "unlabelled text: 1 (for a text that has none of the labels, write - or [])" in caplog.text


def test_an_ignored_label_drops_out_of_several(table):
    documents = conform_labels(read_labelled(table("lung;other", "other")), ["Lung"], ["other"])
    assert [(d.labels, d.is_labelled) for d in documents] == [(("Lung",), True), ((), True)]


NAMES = ["heart", "肺", "skin rash", "01"]


@settings(derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.lists(st.sampled_from(NAMES), min_size=2, unique=True), min_size=1), st.sampled_from(";#,、|")
)
def test_any_joined_labels_are_read_back(table, sets, mark):
    assert labels(table(*map(mark.join, sets), *NAMES))[: len(sets)] == [tuple(sorted(s)) for s in sets]
