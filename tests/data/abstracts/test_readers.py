import gzip
import io
import logging
import textwrap
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls.data.abstracts.dialects import MEDLINE, RIS
from medcls.data.abstracts.pubmed_xml import read_pubmed_xml
from medcls.data.abstracts.tagged import read_tagged
from medcls.data.streams import open_bytes
from medcls.errors import MedclsError

EXPORTS = Path(__file__).parents[4] / "shared/data/exports"
read_medline, read_ris = partial(read_tagged, dialect=MEDLINE), partial(read_tagged, dialect=RIS)


def article(pmid, inside, after=""):
    citation = f"<MedlineCitation><PMID>{pmid}</PMID><Article>{inside}</Article>{after}</MedlineCitation>"
    ids = '<ArticleIdList><ArticleId IdType="doi">10.1000/{}</ArticleId></ArticleIdList>'
    data = f"{ids.format(pmid)}<ReferenceList><Reference>{ids.format('cited')}</Reference></ReferenceList>"
    return f"<PubmedArticle>{citation}<PubmedData>{data}</PubmedData></PubmedArticle>"


def abstract(text):
    return f"<Abstract><AbstractText>{text}</AbstractText></Abstract>"


def xml(records, prolog=""):
    return f"{prolog}<PubmedArticleSet>{records}</PubmedArticleSet>".encode()


def read_xml(data):
    return list(read_pubmed_xml(io.BytesIO(data), "a.xml"))


def test_markup_keeps_text_and_spaces():
    math = (
        '<m:math xmlns:m="http://www.w3.org/1998/Math/MathML">\n <m:mi>x</m:mi>\n <m:mn>2</m:mn>\n</m:math>'
    )
    inside = "<ArticleTitle>Vitamin D<sub>3</sub> effects</ArticleTitle>"
    [document] = read_xml(xml(article(7, inside + abstract(f"1.73 m<sup>2</sup> of {math} <!-- c -->skin."))))
    assert (document.title, document.segments) == ("Vitamin D3 effects", ("1.73 m2 of x2 skin.",))
    assert (document.id, document.pmid, document.doi, document.origin) == (
        "7",
        "7",
        "10.1000/7",
        "a.xml, line 1",
    )


def test_labels_become_headings():
    labels = ['Label=""', 'Label="Objectives:" NlmCategory="UNASSIGNED"', 'Label="方法"']
    sections = "".join(f"<AbstractText {label}>One.</AbstractText>" for label in labels)
    [document] = read_xml(xml(article(1, f"<Abstract>{sections}</Abstract>")))
    assert document.headings == ("", "Objectives", "方法")


def test_odd_records_are_kept_and_counted(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("medcls"), "propagate", True)
    caplog.set_level(logging.INFO, "medcls")
    other = "<OtherAbstract Language='{}'><AbstractText>{}</AbstractText></OtherAbstract>"
    book = f"<PMID>4</PMID><Book><BookTitle>Genes</BookTitle></Book>{abstract('A book.')}"
    records = [
        article(1, "<Abstract><AbstractText/></Abstract>"),
        article(2, ""),
        article(3, "", other.format("fre", "Oui.") + other.format("eng", "Yes.")),
        f"<PubmedBookArticle><BookDocument>{book}</BookDocument></PubmedBookArticle>",
        "<DeleteCitation><PMID>5</PMID><PMID>6</PMID></DeleteCitation>",
    ]
    documents = read_xml(xml("".join(records)))
    assert [d.segments for d in documents] == [(), (), ("Yes.",), ("A book.",)]
    assert documents[3].title == "Genes"
    assert (
        "4 records, 2 listed as deleted, 2 with no abstract, 1 with text only in OtherAbstract" in caplog.text
    )


@pytest.mark.parametrize("definition", ['SYSTEM "{}"', '"&a;&a;"'])
def test_entities_are_refused(tmp_path, definition):
    (note := tmp_path / "note.txt").write_text("private")
    prolog = f'<!DOCTYPE PubmedArticleSet [<!ENTITY a "aa"><!ENTITY b {definition.format(note.as_uri())}>]>'
    with pytest.raises(MedclsError, match=r"a\.xml: declares XML entities"):
        read_xml(xml(article(1, abstract("&b;")), prolog))


def test_damaged_xml_is_named(tmp_path):
    data = xml(article(1, abstract("Text.")))
    (path := tmp_path / "a.xml.gz").write_bytes(gzip.compress(data)[:-20])
    with pytest.raises(MedclsError, match="gzip file is cut short"), open_bytes(path) as stream:
        list(read_pubmed_xml(stream, path.name))
    with pytest.raises(MedclsError, match="XML is damaged or cut short"):
        read_xml(data[:-5])
    with pytest.raises(MedclsError, match="its root is <html>"):
        read_xml(b"<html/>")


@pytest.mark.parametrize("mark", ["  - ", "\xa0 -\xa0", "  – "])
def test_tags_survive_a_word_processor(mark):
    fields = [f"TI{mark}Title", f"AB{mark}Text."]
    [medline] = read_medline(["PMID- 1", *fields], "a")
    [ris] = read_ris([f"TY{mark}JOUR", *fields, f"ER{mark}"], "a")
    assert (medline.title, medline.segments) == (ris.title, ris.segments) == ("Title", ("Text.",))


def test_ris_as_other_programs_write_it():
    text = (
        "Provider: a database\n\nTY  - JOUR\nT1  - A title\nN2  - First part\nwrapped.\nN2  - Second part.\n"
        "DO  - https://doi.org/10.1000/x\nUR  - https://pubmed.ncbi.nlm.nih.gov/12/\n"
        "TY  - JOUR\nAN  - 99\nDB  - CINAHL\nER  -"
    )
    first, second = read_ris(text.splitlines(), "a.ris")
    assert (first.title, first.segments) == ("A title", ("First part wrapped.", "Second part."))
    assert (first.pmid, first.doi, first.origin) == ("12", "10.1000/x", "a.ris, line 3")
    assert (second.id, second.pmid, second.segments) == ("2", "", ())


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_ris, "TY  - JOUR\nAB  - Cut sh", "line 1: the file ends before"),
        (read_ris, "TY  - JOUR\nER  - \nAB  - Lost.", "line 3: the file ends before"),
        (read_ris, "Just text.", "not RIS"),
        (read_medline, "PMID- 1\nTI  - One\n\nTI  - Two", "line 4: this record has no `PMID"),
        (read_medline, "Just text.", "no line has the tag `PMID"),
    ],
)
def test_damaged_tagged_files_are_named(reader, text, message):
    with pytest.raises(MedclsError, match=message):
        list(reader(text.splitlines(), "a"))


TEXT = st.lists(st.sampled_from(["We", "gave", "<5%", "&", "μg.", "RESULTS:", "AB", "-", "好转。"])).map(
    " ".join
)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(TEXT, TEXT), max_size=4), st.sampled_from(["\n", "\r\n"]))
def test_the_three_formats_agree(records, newline):
    as_xml, as_medline, as_ris = "", "", ""
    for pmid, (title, text) in enumerate(records, 1):
        as_xml += article(pmid, f"<ArticleTitle>{escape(title)}</ArticleTitle>{abstract(escape(text))}")
        wrapped = "\n      ".join(textwrap.wrap(text, 20))
        as_medline += f"PMID- {pmid}\nTI  - {title}\nAB  - {wrapped}\nAID - 10.1000/{pmid} [doi]\n\n"
        as_ris += f"TY  - JOUR\nTI  - {title}\nAB  - {text}\nDO  - 10.1000/{pmid}\n"
        as_ris += f"DB  - PubMed\nAN  - {pmid}\nER  - \n"
    readings = [
        [(d.id, d.pmid, d.doi, d.title, d.segments, d.headings, d.is_abstract) for d in documents]
        for documents in (
            read_xml(xml(as_xml)),
            read_medline(as_medline.replace("\n", newline).splitlines(keepends=True), "a"),
            read_ris(as_ris.replace("\n", newline).splitlines(keepends=True), "a"),
        )
    ]
    assert readings[0] == readings[1] == readings[2]
    assert [reading[3] for reading in readings[0]] == [title for title, _ in records]


@pytest.mark.skipif(not EXPORTS.exists(), reason="needs ../shared")
@pytest.mark.parametrize(
    ("name", "with_text", "total"),
    [
        ("medline16n0902.xml.gz", 526, 604),
        ("pubmed20n1015.xml.gz", 697, 756),
        ("pubmed22n1115.xml.gz", 26, 30),
        ("pubmed26n1335.xml.gz", 30, 30),
        ("pubmed_result_pvz.xml", 203, 211),
        ("biopython_pubmed4.xml", 1, 1),
        ("citations.nbib", 186, 200),
        ("gambling-harms_pubmed_176.ris", 157, 176),
        ("embase.ris", 6, 6),
        ("pubmed_zotero.ris", 6, 6),
    ],
)
def test_real_exports_come_out_whole(name, with_text, total):
    data = (EXPORTS / name).read_bytes()
    if ".xml" in name:
        documents = read_xml(gzip.decompress(data) if name.endswith(".gz") else data)
    else:
        documents = list(
            (read_ris if name.endswith(".ris") else read_medline)(io.StringIO(data.decode()), name)
        )
    assert (sum(bool(d.segments) for d in documents), len(documents)) == (with_text, total)
    assert all(d.title and (d.pmid or d.doi) for d in documents)
    assert not any(s.startswith(("METHODS:", "Results:")) for d in documents for s in d.segments)
