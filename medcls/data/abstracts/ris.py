"""RIS, as Zotero, EndNote, Embase, Scopus and Ovid write it."""

import re
from collections.abc import Iterable, Iterator

from rispy import RisParser

from medcls.data.abstracts.records import Records
from medcls.data.document import Document
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

_TAGS = ["TI", "T1", "AB", "N2", "DO", "ID", "AN", "C2", "C5", "DB", "DP", "UR"]
# Wider than the standard, because word processors change spaces and dashes.
_TAG = re.compile(r"([A-Z][A-Z0-9])\s\s[-–]\s?|(TY|ER|TI|T1|AB|N2|DO)\s[-–](?:\s|$)")
_PUBMED_URL = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")
_DOI = re.compile(r"10\.\d{4,9}/\S+")

Fields = dict[str, list[str]]


def read_ris(lines: Iterable[str], name: str) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    # As list tags, fields keep their repeats and continuation lines; rispy would drop a second AB.
    parser = RisParser(
        mapping={tag: tag for tag in ("TY", *_TAGS)},
        list_tags=_TAGS,
        delimiter_tags_mapping={},
        skip_unknown_tags=True,
    )
    records = Records(name)
    for line, record in _records(lines, name):
        [fields] = parser.parse_lines(iter(record))
        doi = _DOI.search(_joined(fields, "DO"))
        yield records.document(
            line,
            id=_joined(fields, "ID"),
            title=_joined(fields, "TI") or _joined(fields, "T1"),
            pmid=_pmid(fields),
            doi=doi[0] if doi else "",
            abstract=[("", _joined(fields, "AB") or _joined(fields, "N2"))],
        )
    records.report()


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's lines from TY to ER. Left to itself, rispy loses a record that lacks either."""
    record: list[str] = []
    first, size, has_text = 0, 0, False
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff")  # files joined with `cat` keep each one's byte order mark
        match = _TAG.match(line)
        tag = (match[1] or match[2]) if match else ""
        if record and tag in ("TY", "ER"):
            yield first, [*record, "ER  -"]
            record = []
        if tag == "TY":
            first, size, record = number, 0, ["TY  -"]
        elif record and line.strip():
            if (size := size + len(line)) > MAX_RECORD:
                raise too_long(f"{name}, line {first}")
            record.append(f"{tag}  - {line[match.end() :]}" if match else line)
        elif tag in ("TI", "T1", "AB", "N2"):
            raise MedclsError(f"{name}, line {number}: this record has no `TY  - ` line. Export it again.")
        has_text = has_text or bool(line.strip())
    if record:
        raise MedclsError(
            f"{name}, line {first}: the file ends before this record's `ER  - ` line. Export it again."
        )
    if has_text and not first:
        raise MedclsError(
            f"{name}: no line starts with `TY  - `, so this is not RIS. Export it again as RIS."
        )


def _joined(fields: Fields, tag: str) -> str:
    return "\n".join(fields.get(tag, ())).strip()


def _pmid(fields: Fields) -> str:
    """RIS has no tag for it, and each database borrows another."""
    if link := _PUBMED_URL.search(_joined(fields, "UR")):
        return link[1]
    source = (_joined(fields, "DB") + _joined(fields, "DP")).lower()
    for database, tag in (
        ("embase", "C5"),
        ("scopus", "C2"),
        ("pubmed", "AN"),
        ("medline", "AN"),
        ("nlm", "AN"),
    ):
        if database in source:
            return number if (number := _joined(fields, tag)).isdigit() else ""
    return ""
