"""EndNote's XML, which Zotero and Mendeley write too."""

from collections.abc import Iterator
from typing import BinaryIO

from medcls.data.abstracts.markup import element_text
from medcls.data.abstracts.records import Records
from medcls.data.abstracts.xml_records import xml_records
from medcls.data.document import Document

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
_FACES = {"superscript": "sup", "subscript": "sub"}


def read_endnote_xml(stream: BinaryIO, name: str) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records, paths = Records(name), " ".join(_PATHS.values()).split()
    for record in xml_records(stream, name, ["record"], ["xml", "records"]):
        for style in list(record.iter("style")):
            style.tag = next((tag for face, tag in _FACES.items() if face in style.get("face", "")), "style")
        # EndNote breaks lines with a carriage return.
        values = {
            path: [element_text(e).replace("\r", "\n") for e in record.iterfind(path)] for path in paths
        }
        yield records.reference(record.sourceline, values, _PATHS)
    records.report()
