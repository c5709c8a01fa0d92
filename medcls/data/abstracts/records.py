"""What the readers of bibliographic exports share."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from medcls.data.abstracts.markup import without_markup
from medcls.data.abstracts.sections import split_sections
from medcls.data.columns import YEAR_IN_DATE
from medcls.data.document import Document, Reference

log = logging.getLogger(__name__)

Sections = Iterable[tuple[str, str]]  # (heading, text)
Fields = Mapping[str, Sequence[str]]  # a field's name -> its values

_DOI = re.compile(r"10\.\d{4,9}/\S+")
_NUMBER = re.compile(r"(?:PUBMED|PMID)?:? ?(\d{1,9})\b", re.IGNORECASE)
_PUBMED_URL = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|ncbi\.nlm\.nih\.gov/pubmed)/(\d+)")
_PMID_NOTE = re.compile(r"(?:PMID:|PUBMED) ?(\d+)\b")  # at a note's start; further on it is another paper's
# Most formats have no field for the PMID, and each database borrows another.
_PMID_FIELD = {"embase": "custom5", "scopus": "custom2"}
_PMID_FIELD |= dict.fromkeys(("pubmed", "medline", "nlm", "cmedm"), "accession")
_POOLED = ("database", "links", "notes", "doi")  # fields for which every tag counts, not just the first


class Records:
    """Turns one file's records into documents, and counts those that a user should hear about."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.total = 0
        self.counts: Counter[str] = Counter()
        self.deleted: list[str] = []  # PMIDs that an update file withdraws

    def reference(
        self, line: int, record: Fields, tags: Mapping[str, str], whole: Reference | None = None
    ) -> Document:
        """The document of a `record`, whose values for each field are under one of that field's `tags`."""
        fields: dict[str, list[str]] = {}
        for field, names in tags.items():
            found = [values for name in names.split() if (values := _filled(record.get(name, ())))]
            fields[field] = [value for values in found[: None if field in _POOLED else 1] for value in values]

        def first(field: str) -> str:
            return next(iter(fields.get(field, ())), "")

        # MEDLINE lists a publisher's own id, marked [pii], beside the DOI.
        doi = _DOI.search(" ".join(value for value in fields["doi"] if not value.endswith("[pii]")))
        people = re.split(r"[;；\n]", "\n".join(fields["authors"]))
        return self.document(
            line,
            id=first("id"),
            title=" ".join(fields["title"]),
            authors="; ".join(_filled(people)),
            date=first("year"),
            journal=first("journal"),
            pmid=_pmid(fields),
            doi=doi[0] if doi else "",
            abstract=[("", "\n".join(fields["abstract"]))],
            other=[("", first("other"))],
            whole=whole,
        )

    def document(
        self,
        line: int,
        *,
        title: str,
        authors: str,
        date: str,
        journal: str,
        pmid: str,
        doi: str,
        abstract: Sections,
        other: Sections = (),
        id: str = "",
        whole: Reference | None = None,
    ) -> Document:
        """`other` is a translation or a lay summary, which stands in when there is no abstract."""
        self.total += 1
        segments, headings = split_sections(abstract)
        if not segments:
            segments, headings = split_sections(other)
            self.counts["with text only in OtherAbstract" if segments else "with no abstract"] += 1
        year = YEAR_IN_DATE.search(date)
        columns = {
            "id": pmid or id or doi or str(self.total),
            "title": _one_line(title),
            "authors": " ".join(authors.split()),
            "year": year[0] if year else "",
            "journal": _one_line(journal),
            "doi": doi,
            "pmid": pmid,
        }
        return Document(
            id=columns["id"],
            segments=segments,
            is_abstract=True,
            title=columns["title"],
            headings=headings,
            pmid=pmid,
            doi=doi,
            columns=columns,
            origin=f"{self.name}, line {line}",
            reference=whole,
        )

    def report(self) -> None:
        noted = self.counts + Counter({"listed as deleted": len(self.deleted)})
        counts = "".join(f", {count:,} {what}" for what, count in sorted(noted.items()))
        log.info("%s: %s record%s%s", self.name, f"{self.total:,}", "" if self.total == 1 else "s", counts)


def _filled(values: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, values)))


def _one_line(text: str) -> str:
    return " ".join(without_markup(text).split())


def _pmid(fields: Fields) -> str:
    database = " ".join(fields.get("database", ())).lower()
    borrowed = next((field for name, field in _PMID_FIELD.items() if name in database), "")
    for find, field in (
        (_NUMBER.match, "pmid"),
        (_PUBMED_URL.search, "links"),
        (_NUMBER.fullmatch, borrowed),
        (_PMID_NOTE.match, "notes"),
    ):
        for value in fields.get(field, ()):
            if found := find(value):
                return found[1]
    return ""
