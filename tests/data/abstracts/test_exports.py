"""Every reference format through `read`, which also has to tell it from its content."""

import csv
import textwrap

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from medcls.data import Prediction, read, read_labelled, write_predictions
from medcls.data.abstracts import clean_abstract
from medcls.data.abstracts.latex import latex_text
from medcls.errors import MedclsError

# Each format's opening, one record with AAA for its abstract, and closing.
EXPORTS = {
    "RIS": (
        "",
        "1.\nTY  - JOUR\nDB  - Ovid MEDLINE(R)\nID  - 7\nT1  - Falls\nA1  - Doe J\nA1  - Roe R\n"
        "Y1  - 2020//\nJF  - Gait\nN2  - AAA\n"
        "DO  - https://dx.doi.org/10.1000/x\nER  - \n\nLink to the full text\n\n",
        "",
    ),
    "RIS with single spaces": (
        "",
        "TY - JOUR\nTI - Falls\nAB - AAA\nSN - 1234\nAU - Doe J\nAU - Roe R\nPY - 2020\nT2 - Gait\n"
        "DO - 10.1000/x\nC3 - PUBMED 7,EMBASE 9\nER -\n",
        "",
    ),
    "MEDLINE": (
        "",
        "PMID- 7\nDP  - 2020 Jan\nTI  - Falls\nLID - 10.1000/no [pii]\nLID - 10.1000/x [doi]\nAB  - AAA\n"
        "FAU - Doe, Jo\nAU  - Doe J\nAU  - Roe R\nJT  - Gait\n\n",
        "",
    ),
    "Web of Science": (
        "FN Clarivate Analytics Web of Science\nVR 1.0\n",
        "PT J\nAU Doe J\n   Roe R\nTI Falls\nSO Gait\nAB AAA\nC1 A Place\nPY 2020\nDI 10.1000/x\n"
        "PM 7\nER\n\n",
        "EF",
    ),
    "RefWorks": (
        "",
        "RT Journal Article\nSR 1\nA1 Doe J;Roe R;\nT1 Falls\nJF Gait\nYR 2020\nAB AAA\nK1 old age\n"
        "DO 10.1000/x\nPMID 7\nDS CNKI\n\n",
        "",
    ),
    "EndNote tagged": (
        "",
        "%0 Journal Article\n%A Doe J\n%A Roe R\n%+ A Place\n%T Falls\n%J Gait\n%D 2020\n%X AAA\n%@ 1234\n"
        "%R 10.1000/x\n%M 7\n%~ PubMed\n\n",
        "",
    ),
    "NoteExpress": (
        "",
        "{Reference Type}: Journal Article\n{Title}: Falls\n{Author}: Doe J;Roe R\n"
        "{Author Address}: A Place\n{Journal}: Gait\n{Year}: 2020\n{Abstract}: AAA\n{DOI}: 10.1000/x\n"
        "{URL}: https://pubmed.ncbi.nlm.nih.gov/7/\n\n",
        "",
    ),
    "Cochrane text": (
        "",
        "Record #1 of 2\nID: CN-1\nAU: Doe J\nAU: Roe R\nTI: Falls\nSO: Gait\nYR: 2020\nPM: PUBMED 7\n"
        "DOI: 10.1000/x\nAB: AAA\nUS: a link\n\n",
        "",
    ),
    "Ovid tagged": (
        "",
        "<1>\nUI  - 7\nST  - MEDLINE\nTI  - Falls\nAU  - Doe J\nAU  - Roe R\nJN  - Gait\nYR  - 2020\n"
        "DO  - 10.1000/x\nAB  - AAA\n\n",
        "",
    ),
    "BibTeX": (
        "% Saved by a program\n@string{g = {Gait}}\n",
        '@Article{key,\n Author = {Doe J and\n  Roe R},\n title = "{F}alls", journal = g, year = 2020,\n'
        " issn = {1}, issn = {2},\n% title = {Old},\n abstract = {AAA},\n doi = {10.1000/x}, pmid = {7}\n}\n",
        "",
    ),
    "EndNote XML": (
        '<?xml version="1.0"?><xml><records>',
        "<record><contributors><authors><author>Doe J</author><author>Roe R</author></authors></contributors>"
        "<titles><title><style>Falls</style></title><secondary-title>Gait</secondary-title></titles>"
        "<dates><year>2020</year></dates><accession-num>7</accession-num><abstract><style>AAA</style></abstract>"
        "<electronic-resource-num>10.1000/x</electronic-resource-num>"
        "<remote-database-provider>NLM</remote-database-provider></record>",
        "</records></xml>",
    ),
    "PubMed XML": (
        "<PubmedArticleSet>",
        "<PubmedArticle><MedlineCitation><PMID>7</PMID><Article><Journal><JournalIssue><PubDate>"
        "<MedlineDate>2020 Jan-Feb</MedlineDate></PubDate></JournalIssue><Title>Gait</Title></Journal>"
        '<ArticleTitle>Falls</ArticleTitle><ELocationID EIdType="doi">10.1000/x</ELocationID>'
        "<Abstract><AbstractText>AAA</AbstractText></Abstract><AuthorList><Author><LastName>Doe</LastName>"
        "<ForeName>Jo</ForeName><Initials>J</Initials></Author><Author><CollectiveName>Roe R</CollectiveName>"
        "</Author></AuthorList></Article></MedlineCitation></PubmedArticle>",
        "</PubmedArticleSet>",
    ),
    "PubMed text": (
        "",
        "1. Gait. 2020 Jan;1(1):1. doi: 10.1000/x.\n\nFalls\n\n[Article in French]\n\nDoe J(1), "
        "Roe R(1)(2).\n\nAuthor information:\n(1)A place.\n\n"
        "Comment in\n    Gait. 2021;2:2.\n\nAAA\n\n© 2020 Example.\n\n"
        "DOI: 10.1000/x\nPMID: 7 [Indexed for MEDLINE]\n\nConflict of interest statement: None\nknown.\n\n\n",
        "",
    ),
}
COLUMNS = {"id": "7", "title": "Falls", "authors": "Doe J; Roe R", "year": "2020", "journal": "Gait"}
COLUMNS |= {"doi": "10.1000/x", "pmid": "7"}


def export(kind, *abstracts):
    opening, record, closing = EXPORTS[kind]
    return opening + "".join(record.replace("AAA", text) for text in abstracts) + closing


def sentences(path):
    return [document.segments for document in read(path, abstracts=True)]


@pytest.mark.parametrize("name", ["a.txt", "a.ris", "a.xml"])
@pytest.mark.parametrize("kind", EXPORTS)
def test_each_format_gives_the_same_reference(save, kind, name):
    path = save(name, export(kind, "METHODS: We tried.\n      It worked.", "").replace("\n", "\r\n"))
    first, second = read(path, abstracts=True)
    assert (first.segments, first.headings) == (("We tried.", "It worked."), ("METHODS", "METHODS"))
    assert (first.columns, second.columns, second.segments) == (COLUMNS, COLUMNS, ())
    with pytest.raises(MedclsError, match="which has no labels"):
        read_labelled(path)


WORDS = st.sampled_from(["We", "gave", "5%", "μg.", "$5", "(n", "=", "3)", "@", "好转。", "RESULTS:"])


@pytest.mark.parametrize("kind", EXPORTS)
@settings(derandomize=True, deadline=None, max_examples=15, suppress_health_check=list(HealthCheck))
@given(texts=st.lists(st.lists(WORDS).map(" ".join), min_size=1, max_size=3))
def test_wrapped_abstracts_come_back(save, kind, texts):
    texts = [f"We saw {text} it." for text in texts]
    path = save("a.txt", export(kind, *("\n   ".join(textwrap.wrap(text, 20)) for text in texts)))
    found = ["".join("".join(segments).split()).replace("RESULTS:", "") for segments in sentences(path)]
    assert found == ["".join(text.split()).replace("RESULTS:", "") for text in texts]


@pytest.mark.parametrize("kind", ["RIS", "MEDLINE", "Ovid tagged"])
def test_dashes_from_a_word_processor(save, kind):
    assert sentences(save("a.txt", export(kind, "One.").replace("- ", "–\xa0"))) == [("One.",)]


def test_web_of_science_tab_delimited(save):
    records = [("Falls", "One."), ('"Silent" falls', "Two."), ("Gait", '"Why is unknown.'), ("Gout", "Four.")]
    rows = "".join(f"J\t{title}\t{text}\t10.1000/x\t\n" for title, text in records)
    documents = read(save("savedrecs.txt", "PT\tTI\tAB\tDI\n" + rows), abstracts=True)
    assert [(d.title, *d.segments) for d in documents] == records


def test_cnki_text(save):
    record = "SrcDatabase-来源库: 期刊\nTitle-题名: 跌倒\nAuthor-作者: 甲;乙;\n"
    record += "Summary-摘要: 有效。\nPubTime-发表时间: 2020-01\n\n"
    documents = list(read(save("a.txt", record * 2)))
    assert [(d.segments, d.columns["authors"], d.columns["year"]) for d in documents] == [
        (("有效。",), "甲; 乙", "2020")
    ] * 2


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ("AB  - One.\nTY  - JOUR\nER  - \n", "One."),
        ("TY  - JOUR\nAB  - One\nER\n\n", "One"),
        ("TY  - JOUR\nAB  - One.\nER  - ", "One."),
        ("TY  - JOUR\nAB  - Both ER + and\nER - tumours grew.\nER  - \n", "Both ER + and ER - tumours grew."),
        ("TY  - JOUR\nAB  - In the\nER\nit fell,\nHR - 0.8.\nER  - \n", "In the ER it fell, HR - 0.8."),
        (
            "RT Generic\nT1 A\nAB We saw\nAD patients in\nCT scans.\nAD A Place\n",
            "We saw AD patients in CT scans.",
        ),
        ("%T A\n%X One.\n\n", "One."),
    ],
)
def test_untidy_records_are_read_whole(save, record, text):
    assert sentences(save("a.txt", record * 2)) == [(text,), (text,)]


def test_a_record_quoted_in_a_cell_leaves_a_table_a_table(save):
    path = save("a.csv", 'text,source\nA cough,"Saved:\nTY  - JOUR\nER  - "\n')
    assert [document.segments for document in read(path)] == [("A cough",)]
    assert sentences(save("b.csv", export("RIS with single spaces", "One."))) == [("One.",)]
    assert sentences(save("c.ris", "title,abstract\nFalls,One.\n")) == [("One.",)]


def test_endnote_styles_are_scripts(save):
    text = 'We gave 10</style><style face="italic superscript">5</style><style> cells.&#xD;Results&#xD;None.'
    assert sentences(save("a.xml", export("EndNote XML", text))) == [("We gave 10^5 cells.", "None.")]


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"M{\"u}ller, Garc\'{\i}a, Fran\c{c}ois, Stra\ss e", "Müller, García, François, Straße"),
        (r"50\% or 60% of A \& B & C\_1, {[}sic]", "50% or 60% of A & B & C_1, [sic]"),
        (
            r"It cost $5 (10\%) or US$10, or \$3, or 4$ and 5$.",
            "It cost $5 (10%) or US$10, or $3, or 4$ and 5$.",
        ),
        (r"$p<$0.05, 3$\pm$1 $\mu$g, {\textless}2, $\geq 4$", "p<0.05, 3±1 μg, <2, ≥ 4"),
        (
            r"$10^5$, 10$^{-3}$, 10\textsuperscript{6}, CO$_2$, $2 \times 10^{4}$",
            "10^5, 10^-3, 10^6, CO2, 2 × 10^4",
        ),
        (
            r"\textit{E. coli} {\em in vivo} \emph{x}, 5~mg, ~10 or 2~3, 1--2",
            "E. coli in vivo x, 5 mg, ~10 or 2~3, 1–2",
        ),
        (r"$\frac{1}{2}$ at 37$^\circ$C and\or $n$", r"1/2 at 37°C and\or n"),
    ],
)
def test_latex(latex, text):
    assert clean_abstract(latex_text(latex)) == text


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"{}$^_%\\' 7", r"\frac", r"\sqrt", r"\href", r"\c", r"\begin"])).map("".join)
)
def test_no_latex_loses_a_number(latex):
    assert latex_text(latex).count("7") == latex.count("7")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (export("BibTeX", "One.", "A { alone."), "line 12: this BibTeX entry is cut short"),
        (export("Web of Science", "One.")[:-8], "line 3: the file ends before"),
        (export("PubMed text", "One.") + "2. Gait. 2020.\n\nCut", "the file ends before this record's PMID"),
        ('<!DOCTYPE xml [<!ENTITY a "b">]><xml><records/></xml>', "declares XML entities"),
        ("Scopus\nEXPORT DATE: 1 May 2020\n\nDoe J.\n", "is Scopus text.* export as RIS"),
        ("1: Doe J. Falls. Gait. 2020;1:1. PMID: 7.\n", "is PubMed summaries.* format 'PubMed'"),
    ],
)
def test_what_cannot_be_read_is_named(save, text, message):
    with pytest.raises(MedclsError, match=message):
        sentences(save("a.txt", text))


def test_a_table_of_predictions_keeps_the_reference(save, tmp_path):
    [document] = read(save("a.ris", export("RIS", "One.")))
    write_predictions([Prediction(document, ("include",), (0.5,))], tmp_path / "out.csv")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert COLUMNS.items() <= row.items()
