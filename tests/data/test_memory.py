import json

import numpy as np
import pandas as pd
import pytest

from medcls.data import read_labelled
from medcls.data.memory import labelled_documents, to_documents
from medcls.data.streams import MAX_RECORD
from medcls.errors import MedclsError

CONTAINERS = {
    "list": list,
    "generator": lambda values: (value for value in values),
    "array": np.array,
    "column array": lambda values: np.array(values)[:, None],
    "series": lambda values: pd.Series(values, index=[7, 7]),
    "categories": lambda values: pd.Series(values, index=["b", "a"], dtype="category"),
    "index": pd.Index,
    "frame": lambda values: pd.DataFrame({"a": values}, index=[1, 0]),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_any_column_keeps_its_order_and_its_labels(container):
    documents, values, *_ = labelled_documents(container(["头痛", "咳嗽"]), container([2, 1]))
    assert [(*d.segments, *d.labels) for d in documents] == [("头痛", "2"), ("咳嗽", "1")]
    assert values == {"2": 2, "1": 1}


@pytest.mark.parametrize("gap", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, " ", "\0"])
def test_a_gap_keeps_its_place_and_is_no_label(gap):
    column = pd.Series([gap, "头痛"], dtype=object)
    assert [document.segments for document in to_documents(column, False)] == [(), ("头痛",)]
    assert [document.is_labelled for document in labelled_documents(["咳嗽", "头痛"], column).documents] == [
        False,
        True,
    ]


def test_abstracts_may_come_from_a_grouped_table():
    table = pd.DataFrame(
        {"id": [1, 1, 2], "text": ["A.", "B\ud83e.", "C."], "label": list("xyx")}, dtype=object
    )
    groups = [group for _, group in table.groupby("id")]
    documents, *_ = labelled_documents((g["text"] for g in groups), (g["label"] for g in groups))
    assert [(d.segments, d.labels) for d in documents] == [(("A.", "B?."), ("x", "y")), (("C.",), ("x",))]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("头痛", "one string"),
        (np.str_("头痛"), "one string"),
        (np.array("头痛"), "Give a list"),
        ({"头痛", "咳嗽"}, "is a set"),
        ({"a": "头痛"}, "is a dict"),
        (pd.DataFrame({"a": ["头"], "b": ["痛"]}), "one column"),
        ([["A.", None]], r"texts\[0\]\[1\] is a NoneType"),
        (["a" * (MAX_RECORD + 1)], "over the limit"),
    ],
)
def test_what_is_no_column_of_texts_is_refused(texts, message):
    with pytest.raises(MedclsError, match=message):
        list(to_documents(texts, True))


def test_an_abstract_is_cleaned_as_it_is_in_a_file(tmp_path):
    row = {"title": "Falls", "abstract": "<p>Falls <i>halved</i>.</p> Copyright © 2020 Some Press."}
    (path := tmp_path / "papers.jsonl").write_text(json.dumps(row | {"label": "include"}))
    [given], [saved] = to_documents([row], False, list(row)), read_labelled(path)
    assert given.fields == saved.fields == {"title": "Falls", "abstract": "Falls halved."}
