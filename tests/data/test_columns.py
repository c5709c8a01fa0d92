"""Several texts, groups, ids and blank cells."""

import logging

import pytest

from medcls.data import Document, ReadOptions, fit_fields, read, read_labelled, read_training
from medcls.errors import MedclsError

PAPER = {"text_column": ["Title", "Abstract"]}
PAIR = {"text_column": ["q1", "q2"]}


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "medcls")
    return caplog


def fields(path, familiar, **options):
    return [list(d.fields.items()) for d in read(path, ReadOptions(familiar=familiar, **options))]


@pytest.mark.parametrize(
    "header",
    [
        "title,abstract",
        "Title-题名,Summary-摘要",
        "text,text_b",
        "Question 1,Question 2",
        "premise,hypothesis",
    ],
)
def test_texts_that_go_together_are_both_read(save, header):
    first, second = header.split(",")
    (document,), familiar = read_training(save("a.csv", f"{second},{first},label\nsecond one,first one,x\n"))
    assert list(document.fields.items()) == [(first, "first one"), (second, "second one")]
    assert document.segments == ("first one\nsecond one",)
    assert familiar == {"text_column": [first, second], "label_column": "label", "label_separator": "none"}


def test_one_of_several_texts_may_be_a_list_of_sentences(save):
    path = save("a.jsonl", '{"claim": "It helps.", "evidence": ["We did.", "It fell."], "label": "x"}')
    (document,) = read_labelled(path)
    assert (document.segments, document.labels) == (("It helps.\nWe did. It fell.",), ("x",))


def test_other_prose_is_named_and_can_be_asked_for(save, log):
    path = save("a.csv", "text,history,label\ncough,smoked for twenty years until May,x\n")
    assert read_labelled(path)[0].segments == ("cough",)
    assert "column 'history' holds text too, and is left out" in log.text
    assert "reading text = 'text', label = 'label'" in log.text
    assert list(read_labelled(path, ReadOptions(["History", "text"]))[0].fields) == ["history", "text"]


@pytest.mark.parametrize(
    ("name", "content", "title"),
    [
        ("a.csv", "摘要,year,标题\nIt fell.,2020,Pain\n", "Pain"),
        ("a.csv", "title,text\nPain,It fell.\n", "Pain"),
        ("a.csv", "id,abstract\n1,It fell.\n", ""),
        ("a.txt", "It fell.\n", ""),
        ("a.ris", "TY  - JOUR\nTI  - Pain\nAB  - It fell.\nER  - \n", "Pain"),
        ("a.jsonl", '{"title": "Pain", "sentences": ["It fell."]}', "Pain"),
    ],
)
def test_a_model_of_titles_and_abstracts_gets_its_own_names(save, name, content, title):
    assert fields(save(name, content), PAPER) == [[("Title", title), ("Abstract", "It fell.")]]


def test_a_pair_is_matched_by_name_then_by_position(save):
    path = save("a.csv", "left,Q_1,right\nl,q,r\n")
    assert fields(path, PAIR, text_column=["right", "left"]) == [[("q1", "r"), ("q2", "l")]]
    assert fields(path, PAIR, text_column=["right", "q1"]) == [[("q1", "q"), ("q2", "r")]]
    with pytest.raises(MedclsError, match=r"no column for 'q2'.*--text-column"):
        fields(path, PAIR)
    with pytest.raises(MedclsError, match="line 1 is one text, but the model reads 'q1', 'q2'"):
        fields(save("a.txt", "fever\n"), PAIR)


def test_fields_by_other_names_are_fitted_only_when_allowed():
    document = Document("1", ("x\ny",), fields={"b": "x", "a": "y"})
    assert fit_fields(document, ["A", "B"]).segments == ("y\nx",)
    assert fit_fields(document, ["c", "d"], by_position=True).fields == {"c": "x", "d": "y"}
    with pytest.raises(MedclsError, match="has 'b', 'a', but the model reads 'c', 'd'"):
        fit_fields(document, ["c", "d"])


@pytest.mark.parametrize("familiar", [{}, {"text_column": "abstract"}])
@pytest.mark.parametrize("reader", [read, read_labelled])
def test_a_model_of_one_text_gets_no_fields(save, familiar, reader):
    path = save("a.csv", "title,abstract,label\nPain,It fell.,x\n")
    (alone,) = reader(path, ReadOptions(familiar=familiar))
    (joined,) = reader(path, ReadOptions(["title", "abstract"], familiar=familiar))
    assert (alone.segments, alone.title, alone.fields) == (("It fell.",), "Pain", {})
    assert (joined.segments, joined.fields) == (("Pain\nIt fell.",), {})


@pytest.mark.parametrize("text", ["text", "abstract"])
def test_blank_cells_are_counted(save, log, text):
    path = save("a.csv", f"title,{text},label\nPain,,x\n,\u200b,y\nItch,legs,\nGout,toe,y\n")
    documents = read_labelled(path)
    assert [(d.id, d.labels) for d in documents] == [("1", ("x",)), ("3", ()), ("4", ("y",))]
    assert documents[0].segments == ("Pain",)
    for fact in ("left out: 1", "title or other text: 1", "unlabelled text: 1"):
        assert fact in log.text


def visits(name, values):
    rows = "".join(f"{value},a long and painful visit {i},{'xy'[i % 2]}\n" for i, value in enumerate(values))
    return f"{name},complaint,outcome\n{rows}"


@pytest.mark.parametrize(
    "name", ["patient_id", "Patient No.", "subject", "Case ID", "MRN", "患者编号", "住院号"]
)
def test_a_patient_column_is_the_group(save, log, name):
    path = save("a.csv", visits(name, ["P1", "p1", "7", "7.0", "P3", "", "NA"]))
    documents, familiar = read_training(path)
    assert [d.group for d in documents] == ["P1", "P1", "7", "7", "P3", "", ""]
    assert (familiar["group_column"], familiar["label_column"]) == (name, "outcome")
    assert f"5 records fall into 3 groups by {name!r}" in log.text
    assert not any(d.group for d in read_labelled(path, ReadOptions(group_column="none")))


def test_topics_are_no_group_unless_named(save):
    path = save("a.csv", visits("subject", ["heart", "lung", "skin"] * 2).replace("outcome", "label"))
    assert not any(d.group for d in read_labelled(path))
    assert read_labelled(path, ReadOptions(group_column="Subject"))[1].group == "lung"


def test_a_column_that_does_not_tell_rows_apart_is_no_id(save):
    def ids(content):
        return [(d.id, d.pmid) for d in read(save("a.csv", content))]

    assert ids("id,text\nx,a\nx,b\n") == [("1", ""), ("2", "")]
    assert ids("pmid,text\n0,a\n0,b\n") == [("1", ""), ("2", "")]
    assert ids("pmid,text\n71.0,a\n0,b\n72,c\n0,d\n") == [("71", "71"), ("2", ""), ("72", "72"), ("4", "")]


@pytest.mark.parametrize("first", ["", "内科"])
def test_no_other_column_stands_in_for_unfilled_labels(save, first):
    rows = "".join(f"头痛三天伴有恶心{i},{'男女'[i % 2]},{'' if i else first}\n" for i in range(8))
    with pytest.raises(MedclsError, match=r"'性别', or '科室'.*--label-column"):
        read_labelled(save("a.csv", "主诉,性别,科室\n" + rows))
    assert read_labelled(save("a.csv", "主诉,性别,备注\n" + rows))[0].labels == ("男",)


def test_the_year_of_an_export_is_not_guessed_to_be_its_labels(save):
    with pytest.raises(MedclsError, match="--label-column"):
        read_labelled(save("a.csv", "Abstract,Publication Year\n" + "It fell.,2020\nIt rose.,2021\n" * 2))
