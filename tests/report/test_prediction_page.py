import weakref
from dataclasses import replace
from pathlib import Path

import pytest
from lxml import html

from medcls.data.document import Document, Prediction, Reason
from medcls.data.sheet_rows import ColumnLook, Look, SheetRow
from medcls.errors import MedclsError
from medcls.report import write_prediction_page


def abstract(*labels, **fields):
    sentences = tuple(f"Sentence {number}." for number in range(len(labels)))
    return Prediction(Document("1", sentences, is_abstract=True, **fields), labels, (0.75,) * len(labels))


@pytest.fixture
def write(tmp_path):
    def write(*predictions, inputs=()):
        write_prediction_page(iter(predictions), tmp_path / "page.html", inputs)
        return html.fromstring((tmp_path / "page.html").read_bytes())

    return write


def words(elements):
    return [" ".join(element.text_content().split()) for element in elements]


def colours(page):
    return {sentence.findtext(".//b"): sentence.get("style") for sentence in page.find_class("sentence")}


def test_an_abstract_keeps_its_title_identifiers_and_headings(write):
    fields = {"title": "A trial", "pmid": "1", "doi": "10.1000/a#b", "headings": ("Design", "Design", "结果")}
    article = write(abstract("METHODS", "METHODS", "RESULTS", **fields)).find(".//article")
    assert words(article) == [
        "A trial",
        "PMID 1 DOI 10.1000/a#b",
        "Authors' heading: Design",
        "METHODS 0.750 Sentence 0.",
        "METHODS 0.750 Sentence 1.",
        "Authors' heading: 结果",
        "RESULTS 0.750 Sentence 2.",
    ]
    assert article.xpath(".//a/@href")[1] == "https://doi.org/10.1000/a%23b"


def test_roles_keep_their_colours_and_other_labels_get_their_own(write):
    mixed = colours(write(abstract("population", "RESULTS", "outcome", "METHODS")))
    assert len(set(mixed.values())) == 4
    assert colours(write(abstract("METHODS", "RESULTS"))).items() <= mixed.items()


def test_records_without_text_are_shown_and_counted(write):
    query = Prediction(Document("007", ("头痛挂什么科",)), ("就医建议",), (0.5,))
    page = write(abstract(), query, Prediction(Document("008", ()), (), ()))
    assert "no abstract" in page.find(".//article").text_content()
    assert words(page.xpath("//tbody/tr")) == [
        "007 头痛挂什么科 就医建议 0.500",
        "008 This record has no text.",
    ]
    assert words(page.find_class("legend"))[0].startswith("3 records, 2 with no text")


def test_no_records(write):
    assert words(write().find_class("legend"))[0].startswith("0 records.")


@pytest.mark.parametrize(("is_abstract", "places"), [(True, 8), (False, 6)])
def test_markup_stays_text(write, is_abstract, places):
    markup = '"><script>alert(1)</script>'
    fields = dict.fromkeys(["title", "pmid", "doi"], markup) | {"columns": {"authors": markup}}
    document = Document(markup, (markup,), is_abstract=is_abstract, headings=(markup,), **fields)
    page = write(Prediction(document, (markup,), (1.0,)))
    assert not page.xpath("//script")
    assert page.text_content().count(markup) == places


@pytest.mark.parametrize("is_abstract", [True, False])
def test_predictions_are_let_go_once_written(tmp_path, is_abstract):
    class Text(str):
        """Unlike a plain string, it can be referred to weakly."""

    alive, held = weakref.WeakSet(), []

    def predictions():
        for number in range(100):
            alive.add(text := Text(number))
            held.append(len(alive))
            yield Prediction(Document("1", (text,), is_abstract=is_abstract), ("METHODS",), (1.0,))

    write_prediction_page(predictions(), tmp_path / "page.html")
    assert len(held) == 100
    assert max(held) < 5


def test_a_failure_part_way_keeps_the_earlier_page(tmp_path):
    def predictions():
        yield abstract("METHODS")
        raise MedclsError("The file is cut short.")

    path = tmp_path / "page.html"
    path.write_text("earlier")
    with pytest.raises(MedclsError):
        write_prediction_page(predictions(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def legend(page):
    return words(page.xpath("//aside//*[@class='label']"))


def test_roles_are_listed_in_reading_order_whatever_their_counts_and_places(write):
    page = write(abstract("CONCLUSIONS", "RESULTS", "RESULTS", "METHODS", "BACKGROUND"))
    assert legend(page) == ["BACKGROUND 1", "METHODS 1", "RESULTS 2", "CONCLUSIONS 1"]


def test_other_roles_are_listed_by_where_they_stand(write):
    page = write(abstract("结论"), abstract("目的", "方法", "方法", "结论"))
    assert legend(page) == ["目的 1", "方法 2", "结论 2"]


def test_each_role_has_a_box_for_its_sentences_and_their_headings(write):
    roles = [f"kind {number}" for number in range(25)]
    page = write(abstract(*roles, None, headings=("Aims",) * 2 + ("Rest",) * 24))
    boxes = {box.tail.strip(): box.get("id") for box in page.xpath("//aside//input[@checked]")}
    assert list(boxes) == roles
    for role, name in boxes.items():
        assert [part.findtext(".//b") for part in page.find_class(name) if part.tag == "p"] == [role]
        assert f"#{name}:not(:checked)) + main .{name} {{ display: none" in page.body.findtext("style")
    assert [set(heading.classes) for heading in page.iter("h3")] == [
        {boxes["kind 0"], boxes["kind 1"]},
        set(),  # it stays for the sentence that has no label
    ]
    assert page.find(".//aside").getnext().tag == "main"


def test_a_paper_that_is_one_text_keeps_its_title_and_link(write):
    papers = [("Its abstract.",), ("A trial\nIts abstract.",), ()]
    page = write(*(Prediction(Document("1", text, title="A trial", pmid="7"), (), ()) for text in papers))
    assert words(page.xpath("//td[2]")) == [
        "A trial PMID 7 Its abstract.",
        "PMID 7 A trial Its abstract.",
        "A trial PMID 7 This record has no text.",
    ]


def test_reasons_are_marked_and_stay_text(write):
    text, label = "<b>pain</b> & rash, pain", '"><i>'
    reasons = [Reason("pain", label, 2.0, [(3, 7), (20, 24)]), Reason("rash", label, -0.5, [(14, 18)])]
    explained = Prediction(Document("1", (text,)), (label,), (0.9,), explanations=[reasons])
    marked, too_long = write(explained, replace(explained, explanations=[None])).xpath("//td[2]")
    assert marked.text_content() == text
    assert [(mark.text, mark.get("class"), mark.get("title")) for mark in marked] == [
        ("pain", "for", f"{label} +2.00"),
        ("rash", "against", f"{label} -0.50"),
        ("pain", "for", f"{label} +2.00"),
    ]
    assert too_long.text_content().startswith(f"{text} Too long to explain")


@pytest.mark.parametrize(
    ("columns", "shown"),
    [
        ({"authors": "Doe, J; Roe, R", "year": "2019"}, ["Doe, J; Roe, R (2019)"]),
        ({"Author Names": "Doe J., Roe R.A., Poe E., Li X."}, ["Doe J.; Roe R.A.; Poe E. et al."]),
        ({"Authors": "Doe, J., Roe, R.A., Poe, E., Li, X."}, ["Doe, J.; Roe, R.A.; Poe, E. et al."]),
        ({"Author": "Doe, Jane", "Publication Year": 2019.0}, ["Doe, Jane (2019)"]),
        ({"Author-作者": "张三；李四;", "PubTime-发表时间": "2021-03-05"}, ["张三; 李四 (2021)"]),
        ({"authors": ["Doe J", {"name": "Roe R"}], "year": None}, ["Doe J"]),
        ({"authors": float("nan"), "year": "in press"}, []),
        (
            SheetRow({"authors": "Doe J", "year": 2019}, Look(columns={"authors": ColumnLook(None, True)})),
            ["(2019)"],
        ),
    ],
)
def test_authors_and_year(write, columns, shown):
    assert words(write(abstract("METHODS", columns=columns)).find_class("byline")) == shown


def test_the_page_is_named_after_its_inputs_without_their_folders(write):
    inputs = [Path("private", f"{name}.ris") for name in "abcde"]
    assert write(inputs=inputs[:1]).findtext(".//title") == "a.ris · medcls"
    assert write(inputs=inputs).findtext(".//h1") == "a.ris, b.ris, c.ris and 2 more"
