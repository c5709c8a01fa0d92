"""Which records can go into a corpus, and why the others cannot."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from medcls.data.abstracts.pubmed_xml import Article
from medcls.errors import MedclsError
from medcls.pubmed.heading_map import HeadingMap
from medcls.pubmed.settings import ANY_TYPE, Settings
from medcls.pubmed.store import Record

SPLITS = ("train", "dev", "test")
EXCLUDED = "in an excluded corpus"
NOT_SAMPLED = "not sampled"

_PMID_LINE = re.compile(r"(?:###)?(\d+)(?:\t|\s*$)")


@dataclass(frozen=True)
class Screen:
    settings: Settings
    heading_map: HeadingMap
    excluded: frozenset[str]

    def __call__(self, article: Article) -> Record:
        document, wanted = article.document, self.settings.publication_type.lower()
        pmid, headings = document.pmid, document.headings
        if not pmid.isdecimal():
            raise MedclsError(f"{document.origin}: this record has no PMID. Export it from PubMed again.")
        if wanted != ANY_TYPE and wanted not in (kind.lower() for kind in article.publication_types):
            return Record(pmid, "another publication type")
        if pmid in self.excluded:
            return Record(pmid, EXCLUDED)
        if not document.segments:
            return Record(pmid, "no abstract")
        if len(set(headings)) < 2:
            return Record(pmid, "not structured")
        # The whole abstract goes in these two cases: a gap would falsify its other sentences' context.
        if not all(headings):
            return Record(pmid, "text under no heading")
        matches = [self.heading_map.match(heading) for heading in dict.fromkeys(headings)]
        if unknown := [match.heading for match in matches if match.similarity < self.settings.min_similarity]:
            return Record(pmid, "unknown heading", "; ".join(unknown), headings=headings)
        return Record(pmid, title=document.title, sentences=document.segments, headings=headings)


def read_pmids(paths: Iterable[Path]) -> frozenset[str]:
    """The PMIDs of corpus folders, of files in the PubMed RCT format, or of lists with one a line."""
    pmids: set[str] = set()
    for path in paths:
        for file in [path / f"{split}.txt" for split in SPLITS] if path.is_dir() else [path]:
            with file.open(encoding="utf-8-sig", errors="replace") as lines:
                found = {match[1] for line in lines if (match := _PMID_LINE.match(line))}
            if not found:
                raise MedclsError(f"{file} has no PMIDs to exclude: no line is `###PMID`, or a PMID alone.")
            pmids |= found
    return frozenset(pmids)
