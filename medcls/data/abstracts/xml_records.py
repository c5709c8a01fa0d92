"""The records of an XML export, one at a time. Nothing is fetched, and no entity is expanded.

libxml2 refuses elements that are nested over 256 deep.
"""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

from lxml import etree
from lxml.etree import _Element as Element

from medcls.data.streams import MAX_RECORD
from medcls.errors import MedclsError

MAX_BYTES = 2 * MAX_RECORD  # of one record with its markup; 5,000 authors take about 2 MB


class _Bounded:
    """A stream that stops a record without an end, or another kind of XML, from filling memory."""

    def __init__(self, stream: BinaryIO, name: str) -> None:
        self.stream, self.name = stream, name
        self.unused = 0  # bytes read since the last record ended

    def read(self, size: int) -> bytes:
        if self.unused > MAX_BYTES:
            raise MedclsError(
                f"{self.name}: no record ends within the limit of {MAX_BYTES:,} bytes. "
                "Export it as PubMed XML, RIS or CSV."
            )
        data = self.stream.read(size)
        self.unused += len(data)
        return data


def xml_records(stream: BinaryIO, name: str, tags: Sequence[str], roots: Sequence[str]) -> Iterator[Element]:
    """The outermost elements with one of `tags`; each is freed when the next is asked for."""
    source = _Bounded(stream, name)
    events = etree.iterparse(
        source,
        tag=tags,
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
    )
    checked = False
    try:
        for _, element in events:
            checked = checked or _check(element.getroottree(), name, roots)
            parent = element.getparent()
            if parent is not None and parent.tag in tags:
                continue
            source.unused = 0
            yield element
            element.clear()
            while parent is not None and element.getprevious() is not None:
                del parent[0]
    except etree.XMLSyntaxError as error:
        raise MedclsError(
            f"{name}: the XML is damaged or cut short ({error.msg}). Export it again."
        ) from None
    _check(events.root.getroottree(), name, roots)


def _check(tree: etree._ElementTree, name: str, roots: Sequence[str]) -> bool:
    definitions = tree.docinfo.internalDTD
    if definitions is not None and definitions.entities():
        raise MedclsError(f"{name}: declares XML entities, which are never expanded. Export it again.")
    if (root := tree.getroot().tag) not in roots:
        raise MedclsError(
            f"{name}: its root is <{root}>, not <{roots[0]}>. Export it as PubMed XML, RIS or CSV."
        )
    return True
