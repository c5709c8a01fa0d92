"""PubMed XML: search exports, E-utilities replies, and NLM's baseline and update files, old and new."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from medcls.data.abstracts.dialects import MEDLINE
from medcls.data.abstracts.markup import element_text
from medcls.data.abstracts.records import Records
from medcls.data.abstracts.xml_records import xml_records
from medcls.data.document import Document, Reference

_RECORDS = ("PubmedArticle", "PubmedBookArticle", "MedlineCitation")  # the last stood alone until 2016
_ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", "MedlineCitationSet", *_RECORDS)
_DELETIONS = ("DeleteCitation", "DeleteDocument")
_DOI = etree.XPath(
    "(*/ArticleIdList/ArticleId[@IdType='doi'] | */Article/ELocationID[@EIdType='doi']"
    " | Article/ELocationID[@EIdType='doi'])[last()]/text()",
    smart_strings=False,
)
# Where a citation has what the MEDLINE format keeps under each tag. An element's parts are joined by spaces.
_MEDLINE_PATHS = {
    "TI": ".//ArticleTitle",
    "TT": ".//VernacularTitle",
    "BTI": "Book/BookTitle",
    "JT": "Article/Journal/Title",
    "TA": "MedlineJournalInfo/MedlineTA",
    "DP": ".//PubDate",
    "DEP": "Article/ArticleDate",
    "VI": ".//Volume",
    "IP": ".//JournalIssue/Issue",
    "PG": ".//Pagination/MedlinePgn",
    "IS": "Article/Journal/ISSN",
    "ISBN": "Book/Isbn",
    "LID": "Article/ELocationID",
    "CN": ".//CollectiveName",
    "AD": ".//AuthorList//Affiliation",
    "AUID": ".//Author/Identifier",
    "LA": ".//Language",
    "PT": ".//PublicationType",
    "OT": "KeywordList/Keyword",
    "RN": "ChemicalList/Chemical",
    "GR": ".//GrantList/Grant",
    "SI": "Article/DataBankList/DataBank",
    "PB": "Book/Publisher/PublisherName",
    "PL": "MedlineJournalInfo/Country",
    "JID": "MedlineJournalInfo/NlmUniqueID",
    "CI": ".//CopyrightInformation",
    "COIS": "CoiStatement",
}
_MEDLINE_TAGS = MEDLINE.tags | MEDLINE.details
_MISSING = etree.Element("missing")  # stands in for a child that a record lacks


class Article(NamedTuple):
    document: Document
    publication_types: list[str]


def read_pubmed_xml(stream: BinaryIO, name: str, whole: bool = False) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records = Records(name)
    yield from (article.document for article in read_articles(stream, records, whole))
    records.report()


def read_articles(stream: BinaryIO, records: Records, whole: bool = False) -> Iterator[Article]:
    """The same, with what a corpus needs besides: publication types, and deletions noted in `records`."""
    for record in xml_records(stream, records.name, _RECORDS + _DELETIONS, _ROOTS):
        if record.tag in _DELETIONS:
            records.deleted += [element_text(pmid).strip() for pmid in record]
            continue
        citation = (
            record if record.tag == "MedlineCitation" else _child(record, "MedlineCitation", "BookDocument")
        )
        article = citation if citation.tag == "BookDocument" else _child(citation, "Article")
        title = element_text(_child(article, "ArticleTitle")) or element_text(
            _child(article, "VernacularTitle")
        )
        source = _child(article, "Journal", "Book")
        name = element_text(_child(source, "Title", "BookTitle"))
        date = next(source.iter("PubDate"), _MISSING)
        document = records.document(
            record.sourceline,
            title=title or (name if source.tag == "Book" else ""),
            authors=_authors(_child(article, "AuthorList")),
            date=element_text(_child(date, "Year", "MedlineDate")),
            journal=name,
            pmid=element_text(_child(citation, "PMID")).strip(),
            doi="".join(_DOI(record)).strip(),
            abstract=_sections(_child(article, "Abstract")),
            other=_other_sections(citation),
            whole=_reference(record, citation, article) if whole else None,
        )
        types = article if article is citation else _child(article, "PublicationTypeList")
        yield Article(
            document, [element_text(kind).strip() for kind in types.iterchildren("PublicationType")]
        )


def _child(parent: Element, *tags: str) -> Element:
    return next(parent.iterchildren(*tags), _MISSING)  # several times faster than `find`


def _authors(authors: Element) -> str:
    """As MEDLINE lists them: `Doe J; Roe RA`."""
    parts = [
        (" " if part.tag == "Initials" else "; ") + (element_text(part) if len(part) else part.text or "")
        for part in authors.iter("LastName", "Initials", "CollectiveName")
    ]
    return "".join(parts)[2:]


def _reference(record: Element, citation: Element, article: Element) -> Reference:
    """The record as the MEDLINE format has it, without NLM's own dates and the list of cited papers."""
    values = {tag: list(map(_words, citation.iterfind(path))) for tag, path in _MEDLINE_PATHS.items()}
    for tag, sections in ("AB", _sections(_child(article, "Abstract"))), ("OAB", _other_sections(citation)):
        values[tag] = ["\n".join(f"{heading}: {text}" if heading else text for heading, text in sections)]
    for people in citation.iter("AuthorList"):
        values.setdefault("FED" if people.get("Type") == "editors" else "FAU", []).extend(map(_name, people))
    values["MH"] = ["/".join(map(element_text, heading)) for heading in citation.iter("MeshHeading")]
    values["PMC"] = list(map(element_text, record.iterfind("*/ArticleIdList/ArticleId[@IdType='pmc']")))
    if citation is article:
        values["PT"].insert(0, "Book Chapter" if values["TI"] else "Book")
    for link in citation.iter("CommentsCorrections"):  # such as RetractionIn
        if (kind := link.get("RefType", "Comment")) != "Cites":
            values.setdefault(kind, []).append(_words(link))
    return Reference(values, _MEDLINE_TAGS)


def _words(element: Element) -> str:
    has_parts = len(element) and element[0].tag[0].isupper()  # markup, such as <i>, is in lower case
    return " ".join(map(_words, element)) if has_parts else element_text(element)


def _name(person: Element) -> str:
    parts = _child(person, "LastName"), _child(person, "ForeName", "Initials"), _child(person, "Suffix")
    return ", ".join(filter(None, map(element_text, parts)))


def _sections(abstract: Element) -> Iterator[tuple[str, str]]:
    # NlmCategory is ignored: recent records leave it out or say UNASSIGNED.
    for section in abstract.iterchildren("AbstractText"):
        yield " ".join(section.get("Label", "").split()).rstrip(":： "), element_text(section)


def _other_sections(citation: Element) -> Iterator[tuple[str, str]]:
    """One of the other abstracts, in English if there is such a one."""
    others = [other for other in citation.iterchildren("OtherAbstract") if element_text(other).strip()]
    yield from _sections(
        min(others, key=lambda other: other.get("Language", "eng") != "eng", default=_MISSING)
    )
