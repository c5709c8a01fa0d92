"""What the readers of bibliographic exports share."""

import logging
from collections import Counter
from collections.abc import Iterable

from medcls.data.abstracts.sections import split_sections
from medcls.data.document import Document

log = logging.getLogger(__name__)

Sections = Iterable[tuple[str, str]]  # (heading, text)


class Records:
    """Turns one file's records into documents, and counts those that a user should hear about."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.total = 0
        self.counts: Counter[str] = Counter()
        self.deleted: list[str] = []  # PMIDs that an update file withdraws

    def document(
        self,
        line: int,
        *,
        title: str,
        pmid: str,
        doi: str,
        abstract: Sections,
        other: Sections = (),
        id: str = "",
    ) -> Document:
        """`other` is a translation or a lay summary, which stands in when there is no abstract."""
        self.total += 1
        segments, headings = split_sections(abstract)
        if not segments:
            segments, headings = split_sections(other)
            self.counts["with text only in OtherAbstract" if segments else "with no abstract"] += 1
        return Document(
            id=pmid or id or doi or str(self.total),
            segments=segments,
            is_abstract=True,
            title=" ".join(title.split()),
            headings=headings,
            pmid=pmid,
            doi=doi,
            origin=f"{self.name}, line {line}",
        )

    def report(self) -> None:
        noted = self.counts + Counter({"listed as deleted": len(self.deleted)})
        counts = "".join(f", {count:,} {what}" for what, count in sorted(noted.items()))
        log.info("%s: %s record%s%s", self.name, f"{self.total:,}", "" if self.total == 1 else "s", counts)
