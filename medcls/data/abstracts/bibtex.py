"""BibTeX and BibLaTeX, given to bibtexparser an entry at a time so that memory stays flat."""

import logging
import re
from collections.abc import Iterable, Iterator
from typing import cast

import bibtexparser
from bibtexparser.middlewares.names import split_multiple_persons_names
from bibtexparser.model import DuplicateFieldKeyBlock, Entry, ParsingFailedBlock, String

from medcls.data.abstracts.latex import latex_text
from medcls.data.abstracts.records import Records
from medcls.data.document import Document, Reference
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

logging.getLogger("bibtexparser").addHandler(logging.NullHandler())  # its warnings become our errors

_FIELDS = {
    "title": "title",
    "abstract": "abstract abstractnote",
    "authors": "author",
    "year": "year date",
    "journal": "journal journaltitle booktitle",
    "doi": "doi",
    "pmid": "pmid pubmed_id pubmed-id pubmed",
    "id": "@key",
    "links": "url",
    "notes": "note",
}
_EVERY_FIELD = _FIELDS | {
    "type": "@type",
    "editors": "editor",
    "short_journal": "shortjournal",
    "volume": "volume",
    "issue": "number issue",
    "pages": "pages",
    "keywords": "keywords author_keywords",
    "issn": "issn isbn",
    "language": "language langid",
    "addresses": "affiliation affiliations",
    "publisher": "publisher school institution",
    "place": "address location",
    "pmcid": "pmcid",
}
_PEOPLE = ("author", "editor")
_WANTED = frozenset(" ".join(_FIELDS.values()).split())
_OPENS = re.compile(r"\s*@\w+\s*[{(]")
# A wrapped abstract's line can start with % too, so only the parts of an entry count.
_COMMENTED_OUT = re.compile(r"""\s*%+\s*(?:@\w+\s*\{|[\w-]+\s*=\s*[{"\d]|\}\s*$)""")


def read_bibtex(lines: Iterable[str], name: str, whole: bool = False) -> Iterator[Document]:
    """Yield a document an entry."""
    records = Records(name)
    strings: dict[str, str] = {}
    for line, text in _chunks(lines, name):
        for block in bibtexparser.parse_string(text, parse_stack=[]).blocks:
            if isinstance(block, DuplicateFieldKeyBlock):  # databases repeat `keywords` and `issn`
                block = cast(Entry, block.ignore_error_block)
            elif isinstance(block, ParsingFailedBlock):
                raise MedclsError(
                    f"{name}, line {line}: this BibTeX entry is cut short, or its braces, quotes or commas "
                    "do not match. Correct it, or export the file as RIS."
                )
            if isinstance(block, String):
                strings[block.key.lower()] = _unwrapped(block.value, strings)
            elif isinstance(block, Entry):
                values = _values(block, strings, whole)
                yield records.reference(
                    line, values, _FIELDS, Reference(values, _EVERY_FIELD) if whole else None
                )
    records.report()


def _chunks(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    chunk: list[str] = []
    start, size, has_text = 0, 0, False
    for number, line in enumerate(lines, 1):
        if _OPENS.match(line):
            if chunk:
                yield start, "".join(chunk)
            chunk, start, size = [], number, 0
        if start and not _COMMENTED_OUT.match(line):
            chunk.append(line)
        if (size := size + len(line)) > MAX_RECORD:
            raise too_long(f"{name}, line {start or 1}")
        has_text = has_text or line.strip()[:1] not in "%"
    if chunk:
        yield start, "".join(chunk)
    elif has_text:
        raise MedclsError(
            f"{name}: no line starts an entry, as `@article{{` does. Export it again as BibTeX."
        )


def _values(entry: Entry, strings: dict[str, str], whole: bool) -> dict[str, list[str]]:
    values = {"@key": [entry.key], "@type": [entry.entry_type]}
    for field in entry.fields:
        if (key := field.key.lower()) in _WANTED or whole:
            text = _unwrapped(field.value, strings)
            parts = split_multiple_persons_names(" ".join(text.split())) if key in _PEOPLE else [text]
            values.setdefault(key, []).extend(map(latex_text, parts))
    return values


def _unwrapped(value: str, strings: dict[str, str]) -> str:
    value = value.strip()
    return value[1:-1] if value[:1] + value[-1:] in ("{}", '""') else strings.get(value.lower(), value)
