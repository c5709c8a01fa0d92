"""EndNote's XML, which Zotero and Mendeley write too."""

from collections.abc import Iterator
from typing import BinaryIO

from lxml.etree import _Element as Element

from medcls.data.abstracts.markup import element_text
from medcls.data.abstracts.records import Records
from medcls.data.abstracts.xml_records import xml_records
from medcls.data.document import Document, Reference

_PATHS = {
    "title": "titles/title",
    "abstract": "abstract",
    "authors": "contributors/authors/author",
    "year": "dates/year dates/pub-dates/date",
    "journal": "titles/secondary-title periodical/full-title",
    "doi": "electronic-resource-num",
    "id": "rec-number",
    "links": "urls/related-urls/url urls/web-urls/url",
    "database": "remote-database-name remote-database-provider",
    "accession": "accession-num",
    "custom2": "custom2",
    "custom5": "custom5",
}
_EVERY_PATH = _PATHS | {
    "type": "ref-type",
    "editors": "contributors/secondary-authors/author",
    "short_journal": "titles/alt-title periodical/abbr-1",
    "volume": "volume",
    "issue": "number",
    "pages": "pages",
    "keywords": "keywords/keyword",
    "issn": "isbn",
    "language": "language",
    "addresses": "auth-address",
    "publisher": "publisher",
    "place": "pub-location",
    "notes": "notes research-notes",
}
_GROUPS = ("contributors", "titles", "periodical", "alt-periodical", "keywords", "dates", "pub-dates", "urls")
_HOUSEKEEPING = ("database", "source-app", "foreign-keys")  # of the library, and not of the record
_FACES = {"superscript": "sup", "subscript": "sub"}


def read_endnote_xml(stream: BinaryIO, name: str, whole: bool = False) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records, paths = Records(name), " ".join(_PATHS.values()).split()
    for record in xml_records(stream, name, ["record"], ["xml", "records"]):
        for style in list(record.iter("style")):
            style.tag = next((tag for face, tag in _FACES.items() if face in style.get("face", "")), "style")
        values = {
            path: list(map(_text, record.iterfind(path))) for path in (_paths(record) if whole else paths)
        }
        yield records.reference(
            record.sourceline, values, _PATHS, Reference(values, _EVERY_PATH) if whole else None
        )
    records.report()


def _text(element: Element) -> str:
    if element.tag == "ref-type":  # its text is a number
        return element.get("name", "")
    return element_text(element).replace("\r", "\n")  # EndNote breaks lines with a carriage return


def _paths(parent: Element, above: str = "") -> Iterator[str]:
    """The path of every field. Any element inside one only styles its text."""
    for child in parent:
        path = f"{above}{child.tag}"
        if child.tag in _GROUPS or above in ("contributors/", "urls/"):
            yield from _paths(child, f"{path}/")
        elif path not in _HOUSEKEEPING:
            yield path
