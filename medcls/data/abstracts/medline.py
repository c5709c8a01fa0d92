"""MEDLINE's tagged text, which PubMed saves as `.nbib` and as "PubMed format" `.txt`."""

import re
from collections.abc import Iterable, Iterator

from medcls.data.abstracts.records import Records
from medcls.data.document import Document
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

_TAG = re.compile(r"(?=.{4}[-–])([A-Z][A-Z0-9]{1,3})\s*[-–]")  # word processors change spaces and dashes

Fields = dict[str, list[list[str]]]  # tag -> each occurrence -> its lines


def read_medline(lines: Iterable[str], name: str) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records = Records(name)
    for line, fields in _records(lines, name):
        ids = _values(fields, "AID", "LID")
        yield records.document(
            line,
            title=next(iter(_values(fields, "TI", "TT", "BTI")), ""),
            pmid=fields["PMID"][0][0],
            doi=next((value.removesuffix("[doi]").strip() for value in ids if value.endswith("[doi]")), ""),
            abstract=[("", text) for text in _values(fields, "AB")],
            other=[("", text) for text in _values(fields, "OAB")[:1]],
        )
    records.report()


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, Fields]]:
    fields: Fields = {}
    value: list[str] = []
    first, size, has_text = 0, 0, False
    for number, line in enumerate(lines, 1):
        line = line.lstrip("\ufeff")  # files joined with `cat` keep each one's byte order mark
        if (size := size + len(line)) > MAX_RECORD:
            raise too_long(f"{name}, line {first or 1}")
        if not (tag := _TAG.match(line)):
            value.append(line.strip())
            has_text = has_text or bool(value[-1])
            continue
        if tag[1] == "PMID":
            if fields:
                yield first, fields
            first, size, fields = number, 0, {}
        elif not fields or (tag[1] == "TI" and "TI" in fields):
            raise MedclsError(f"{name}, line {number}: this record has no `PMID- ` line. Export it again.")
        value = [line[tag.end() :].strip()]
        fields.setdefault(tag[1], []).append(value)
    if fields:
        yield first, fields
    elif has_text:
        raise MedclsError(f"{name}: no line starts with `PMID- `. In PubMed, save with the format 'PubMed'.")


def _values(fields: Fields, *tags: str) -> list[str]:
    return [text for tag in tags for lines in fields.get(tag, ()) if (text := " ".join(lines).strip())]
