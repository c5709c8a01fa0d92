"""From an author's heading to one of the five roles: by NLM's list, then by Levenshtein distance.

A heading that is not like enough is rejected: a wrong role would mislabel a whole section, while a rejection
costs one abstract of many.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from medcls.download import fetch
from medcls.errors import MedclsError
from medcls.files import cache_dir

ROLES = ("BACKGROUND", "OBJECTIVE", "METHODS", "RESULTS", "CONCLUSIONS")
NLM_URL = "https://lhncbc.nlm.nih.gov/ii/areas/structured-abstracts/downloads/Structured-Abstracts-Labels-102615.txt"


@dataclass(frozen=True)
class Match:
    heading: str  # normalised
    nearest: str  # in the list
    role: str  # of the nearest
    similarity: float  # 1 - edits / the longer length; 1 for a heading that is in the list


class HeadingMap:
    """A list of headings with their roles, which finds the nearest to any other."""

    def __init__(self, roles: Mapping[str, str]) -> None:
        self.roles = dict(sorted(roles.items()))  # so that ties do not depend on the order of the file
        self.match = cache(self._match)

    def _match(self, heading: str) -> Match:
        heading = normalise(heading)
        if heading in self.roles:
            return Match(heading, heading, self.roles[heading], 1.0)
        found = extractOne(heading, list(self.roles), scorer=Levenshtein.normalized_similarity)
        assert found  # there is always a nearest, as no least score is set
        nearest, similarity, _ = found
        return Match(heading, nearest, self.roles[nearest], round(similarity, 4))


def normalise(heading: str) -> str:
    """`Material & méthodes:` and `MATERIAL AND METHODES` are one heading."""
    letters = unicodedata.normalize("NFKD", heading.upper().replace("&", " AND "))
    return " ".join(re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c))))


def read_heading_map(path: Path | None = None) -> HeadingMap:
    """Read rows of `heading|ROLE|…`; without a path, NLM's own file, downloaded once."""
    remedy = "Download it in a browser and pass it with --heading-map."
    path = path or fetch(NLM_URL, cache_dir() / "nlm" / NLM_URL.rpartition("/")[2], remedy=remedy)
    roles = {}
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        heading, role, *_ = (*line.split("|"), "")
        if (role := role.strip().upper()) in ROLES:
            roles[normalise(heading)] = role
        elif line.strip() and role != "UNASSIGNED":
            raise MedclsError(
                f"{path}, line {number}: expected `heading|role`, with a role among {', '.join(ROLES)}.\n"
                "Correct the file, or pass another with --heading-map."
            )
    if not roles:
        raise MedclsError(f"{path} lists no headings. Pass NLM's file with --heading-map.")
    return HeadingMap(roles)
