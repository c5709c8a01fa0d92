"""PubMed XML: search exports, E-utilities replies, and NLM's baseline and update files, old and new."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from lxml import etree
from lxml.etree import _Element as Element

from medcls.data.abstracts.records import Records
from medcls.data.document import Document
from medcls.data.streams import MAX_RECORD
from medcls.errors import MedclsError

MAX_BYTES = 2 * MAX_RECORD  # of one record with its markup; 5,000 authors take about 2 MB

_RECORDS = ("PubmedArticle", "PubmedBookArticle", "MedlineCitation")  # the last stood alone until 2016
_ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", "MedlineCitationSet", *_RECORDS)
_DELETIONS = ("DeleteCitation", "DeleteDocument")
_MATH = "{http://www.w3.org/1998/Math/MathML}math"
_DOI = etree.XPath(
    "(*/ArticleIdList/ArticleId[@IdType='doi'] | */Article/ELocationID[@EIdType='doi']"
    " | Article/ELocationID[@EIdType='doi'])[last()]/text()",
    smart_strings=False,
)


class Article(NamedTuple):
    document: Document
    publication_types: list[str]


def read_pubmed_xml(stream: BinaryIO, name: str) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records = Records(name)
    yield from (article.document for article in read_articles(stream, records))
    records.report()


def read_articles(stream: BinaryIO, records: Records) -> Iterator[Article]:
    """The same, with what a corpus needs besides: publication types, and deletions noted in `records`."""
    for record in _elements(stream, records.name):
        if record.tag in _DELETIONS:
            records.deleted += [_text(pmid).strip() for pmid in record]
            continue
        citation = (
            record if record.tag == "MedlineCitation" else _child(record, "MedlineCitation", "BookDocument")
        )
        article = citation if citation.tag == "BookDocument" else _child(citation, "Article")
        title = _text(_child(article, "ArticleTitle")) or _text(_child(article, "VernacularTitle"))
        document = records.document(
            record.sourceline,
            title=title or _text(_child(_child(article, "Book"), "BookTitle")),
            pmid=_text(_child(citation, "PMID")).strip(),
            doi="".join(_DOI(record)).strip(),
            abstract=_sections(_child(article, "Abstract")),
            other=_other_sections(citation),
        )
        types = article if article is citation else _child(article, "PublicationTypeList")
        yield Article(document, [_text(kind).strip() for kind in types.iterchildren("PublicationType")])


class _Bounded:
    """A stream that stops a record without an end, or another kind of XML, from filling memory."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.stream, self.name = stream, name
        self.unused = 0  # bytes read since the last record ended

    def read(self, size: int) -> bytes:
        if self.unused > MAX_BYTES:
            raise MedclsError(
                f"{self.name}: no PubMed record ends within the limit of {MAX_BYTES:,} bytes. "
                "Export it as PubMed XML, RIS or CSV."
            )
        data = self.stream.read(size)
        self.unused += len(data)
        return data


def _elements(stream: BinaryIO, name: str) -> Iterator[Element]:
    """The records and the lists of deletions; each is freed when the next is asked for."""
    source = _Bounded(stream, name)
    events = etree.iterparse(
        source,
        tag=_RECORDS + _DELETIONS,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    checked = False
    try:
        for _, element in events:
            checked = checked or _check(element.getroottree(), name)
            parent = element.getparent()
            if parent is not None and parent.tag == "PubmedArticle":
                continue  # its article follows, with the DOI
            source.unused = 0
            yield element
            element.clear()
            while parent is not None and element.getprevious() is not None:
                del parent[0]
    except etree.XMLSyntaxError as error:
        raise MedclsError(
            f"{name}: the XML is damaged or cut short ({error.msg}). Export it again."
        ) from None
    _check(events.root.getroottree(), name)


def _check(tree: etree._ElementTree, name: str) -> bool:
    definitions = tree.docinfo.internalDTD
    if definitions is not None and definitions.entities():
        raise MedclsError(
            f"{name}: declares XML entities, which are never expanded. Export it from PubMed again."
        )
    if (root := tree.getroot().tag) not in _ROOTS:
        raise MedclsError(
            f"{name}: is not PubMed XML (its root is <{root}>). Export it as PubMed XML, RIS or CSV."
        )
    return True


_MISSING = etree.Element("missing")


def _child(parent: Element, *tags: str) -> Element:
    return next(parent.iterchildren(*tags), _MISSING)  # several times faster than `find`


def _sections(abstract: Element) -> Iterator[tuple[str, str]]:
    # NlmCategory is ignored: recent records leave it out or say UNASSIGNED.
    for section in abstract.iterchildren("AbstractText"):
        yield " ".join(section.get("Label", "").split()).rstrip(":： "), _text(section)


def _other_sections(citation: Element) -> Iterator[tuple[str, str]]:
    """One of the other abstracts, in English if there is such a one."""
    others = [other for other in citation.iterchildren("OtherAbstract") if _text(other).strip()]
    yield from _sections(
        min(others, key=lambda other: other.get("Language", "eng") != "eng", default=_MISSING)
    )


def _text(element: Element) -> str:
    """All the text, through <i>, <sub> and MathML."""
    if not len(element):
        return element.text or ""
    for formula in element.iter(_MATH):  # its white space only lays out the markup
        for part in formula.iter():
            part.text = part.text and part.text.strip()
            if part is not formula:
                part.tail = None
    return "".join(element.itertext())
