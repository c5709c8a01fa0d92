"""PubMed's "Abstract (text)": paragraphs with no tags, from a citation down to a `PMID:` line."""

import re
from collections.abc import Iterable, Iterator

from medcls.data.abstracts.records import Records
from medcls.data.document import Document, Reference
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

_CITATION = re.compile(r"(?:\d+[.:] )?(?P<journal>[^.]{1,200})\. (?P<year>\d{4})\b")
_ID = re.compile(r"(DOI|PMID): (\S+)")
_BESIDE_THE_ABSTRACT = re.compile(
    r"Author information:|Collaborators:|\[Article in |\[No authors listed\]|DOI: |PMC?ID: "
    r"|(?:\d+\. )?RETRACTED ARTICLE"
    r"|(?:Comment|Erratum|Update|Retraction|Republished|Expression of [Cc]oncern|Corrected and republished"
    r"|Summary for patients|Original report|Reprint|Dataset \w+) (?:in|on|of|for|from):?\n"
)
_PERSON = re.compile(r"[^,.:]{1,60} [A-Z]{1,4}(?: \w{2,3})?(?:\([\d#]+\))*(?:[,;] |\.\Z)")
_LOWER_CASE_WORD = re.compile(r" (?!(?:of|on|the|and|for|in)\b)[a-z]")
_TAGS = {field: field for field in ("title", "abstract", "authors", "year", "journal")}
_TAGS |= {"doi": "DOI", "pmid": "PMID"}
_EVERY_TAG = _TAGS | {"citation": "citation", "notes": "notes"}
_REMEDY = "In PubMed, save the search with the format 'PubMed'."


def read_pubmed_text(lines: Iterable[str], name: str, whole: bool = False) -> Iterator[Document]:
    """Yield a document a record, holding only one record in memory."""
    records = Records(name)
    for line, text in _records(lines, name):
        paragraphs = re.split(r"\n{2,}", text)
        ids = {tag: [value] for tag, value in _ID.findall(paragraphs[-1])}
        kept = [" ".join(part.split()) for part in paragraphs if not _BESIDE_THE_ABSTRACT.match(part)]
        if len(kept) < 2 or not (citation := _CITATION.match(kept[0])):  # books are laid out otherwise
            raise MedclsError(f"{name}, line {line}: this is no journal article's abstract. {_REMEDY}")
        title, rest = kept[1], kept[2:]
        has_authors = rest and (_PERSON.match(rest[0]) or not _LOWER_CASE_WORD.search(rest[0]))
        authors = re.sub(r"\([\d#]+\)|\.\Z", "", rest.pop(0)).split(",") if has_authors else []
        values = {"title": [title], "abstract": ["\n\n".join(rest)], "authors": authors}
        values |= {field: [value] for field, value in citation.groupdict().items()}
        reference = None
        if whole:
            beside = [part for part in paragraphs[:-1] if _BESIDE_THE_ABSTRACT.match(part)]
            reference = Reference(values | ids | {"citation": kept[:1], "notes": beside}, _EVERY_TAG)
        yield records.reference(line, values | ids, _TAGS, reference)
    records.report()


def _records(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    record: list[str] = []
    start, size, in_afterword, above = 0, 0, False, ""
    for number, line in enumerate(map(str.strip, lines), 1):
        # A statement of conflicts of interest follows the PMID, up to the next numbered paragraph.
        if not record and line.startswith("Conflict of interest statement"):
            in_afterword = True
        elif not above and re.match(r"\d+[.:] ", line):
            in_afterword = False
        above = line
        if in_afterword or not (record or line):
            continue
        if not record:
            start, size = number, 0
        record.append(line)
        if (size := size + len(line) + 1) > MAX_RECORD:
            raise too_long(f"{name}, line {start}")
        if re.fullmatch(r"PMID: \d+\s*(?:\[.*\])?", line):
            yield start, "\n".join(record)
            record = []
    if record:
        raise MedclsError(f"{name}, line {start}: the file ends before this record's PMID. {_REMEDY}")
