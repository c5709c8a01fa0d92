import weakref

import pytest
from lxml import html

from medcls.data.document import Document, Prediction
from medcls.errors import MedclsError
from medcls.report import write_prediction_page


def abstract(*labels, **fields):
    sentences = tuple(f"Sentence {number}." for number in range(len(labels)))
    return Prediction(Document("1", sentences, is_abstract=True, **fields), labels, (0.75,) * len(labels))


@pytest.fixture
def write(tmp_path):
    def write(*predictions):
        write_prediction_page(iter(predictions), tmp_path / "page.html")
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


@pytest.mark.parametrize(("is_abstract", "places"), [(True, 7), (False, 4)])
def test_markup_stays_text(write, is_abstract, places):
    markup = '"><script>alert(1)</script>'
    fields = dict.fromkeys(["title", "pmid", "doi"], markup)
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
