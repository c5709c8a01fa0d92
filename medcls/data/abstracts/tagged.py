"""Exports with a tag at the start of each line: RIS, MEDLINE and the others in `dialects`.

rispy reads three of them, but not as they are really written: it loses a record that lacks `TY` or `ER`, and
the second of two abstracts. Finding each record's bounds for it was most of what a reader does.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from medcls.data.abstracts.dialects import RIS, Dialect
from medcls.data.abstracts.records import Records
from medcls.data.document import Document, Reference
from medcls.data.plain import SENTENCE_END, WRAP_WIDTH
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

END = "ER"
_PROSE = re.compile(r"[a-z]+,? [\w(]")
_SEAM = re.compile(r"(ER  -|E[RF]) ?\ufeff?(?=TY  - |FN )")  # files joined where one had no last line break

Record = dict[str, list[list[str]]]  # tag -> each occurrence -> its lines


def read_tagged(lines: Iterable[str], name: str, dialect: Dialect, whole: bool = False) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records = Records(name)
    wanted = {tag for tags in dialect.tags.values() for tag in tags.split()}
    every_tag = None if dialect.name == RIS.name else dialect.tags | dialect.details
    for line, record in _records(lines, name, dialect):
        kept = record if whole else wanted.intersection(record)
        values = {tag: list(map(dialect.line_break.join, record[tag])) for tag in kept}
        yield records.reference(line, values, dialect.tags, Reference(values, every_tag) if whole else None)
    records.report()


def _records(lines: Iterable[str], name: str, dialect: Dialect) -> Iterator[tuple[int, Record]]:
    """Tags come in any order, and text between records, such as Ovid's numbers, is passed over."""
    title = dialect.tags["title"].split()[0]
    record: Record = {}
    value: list[str] = []
    start, size, has_text, after_gap = 0, 0, False, False
    for number, tag, text in _tagged_lines(lines, dialect):
        # Without an end tag, a record also starts where a gap is followed by the tag that opened the last.
        reopens = after_gap and not dialect.ends and tag == next(iter(record), None)
        if record and (tag == END or reopens or (tag == dialect.first and tag in record)):
            yield start, record
            record = {}
        if tag and tag != END:
            if not record:
                start, size = number, 0
            if tag == title and tag in record and not dialect.ends:
                raise MedclsError(
                    f"{name}, line {number}: this record has no `{dialect.first}` line. Export it again."
                )
            value = []
            record.setdefault(tag, []).append(value)
        if record and text:
            value.append(text)
        if record and (size := size + len(text) + 1) > MAX_RECORD:
            raise too_long(f"{name}, line {start}")
        has_text, after_gap = has_text or bool(text), not (tag or text)
    if record and dialect.ends:
        raise MedclsError(
            f"{name}, line {start}: the file ends before this record's `{END}` line. Export it again."
        )
    if record:
        yield start, record
    elif has_text and not start:
        raise MedclsError(
            f"{name}: no line has the tag `{dialect.first}`, so this is not {dialect.name}. "
            "Export it again, or give it the suffix of its real format."
        )


def _tagged_lines(lines: Iterable[str], dialect: Dialect) -> Iterator[tuple[int, str, str]]:
    """Each line's number, its tag ("" if it continues the line above) and its text."""
    sure, doubtful = re.compile(dialect.line).match, re.compile(dialect.doubtful).match
    abstract, in_abstract, above = dialect.tags["abstract"].split(), False, ""
    for number, (line, below) in enumerate(pairwise(chain(lines, [""])), 1):
        if line.startswith("E") and (seam := _SEAM.match(line)):
            yield number, END, ""
            line = line[seam.end() :]
        if match := sure(line):
            tag, text = match[match.lastindex or 0], line[match.end() :].strip()
        elif (match := doubtful(line)) or (dialect.ends and line.strip() == END):
            tag, text = (match[1], line[match.end() :].strip()) if match else (END, "")
            # An abstract's wrapped line can start with `ER - tumours`, `AD patients`, or be just `ER`.
            is_open = in_abstract and len(above) <= WRAP_WIDTH and not SENTENCE_END.search(above)
            if tag == END:
                is_prose = bool(text or (is_open and below.strip() and not (sure(below) or doubtful(below))))
            else:
                is_prose = is_open and bool(_PROSE.match(text))
            if is_prose:
                tag, text = "", line.strip()
        else:
            tag, text = "", line.strip()
        if tag:
            in_abstract = tag in abstract
        above = text or above
        yield number, tag, text
