"""What a corpus is built from. The defaults give the second paper's PubMed 20k OS."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from medcls.errors import MedclsError

ANY_TYPE = "any"
EUTILS_URL = "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/"


@dataclass(frozen=True)
class Settings:
    files: tuple[Path, ...] = ()  # PubMed XML, oldest first; without any, PubMed is searched
    publication_type: str = "Observational Study"
    query: str = ""  # further search terms
    until: date = date(2022, 2, 25)  # the day on which the paper counted PubMed
    size: int = 20_000
    seed: int = 0
    exclude: tuple[Path, ...] = ()
    heading_map: Path | None = None
    min_similarity: float = 0.8  # the lowest at which 95% of hidden headings get the right role

    def __post_init__(self) -> None:
        if self.size < 3:
            raise MedclsError(f"--size is {self.size}, but train, dev and test need an abstract each.")
        if not 0 <= self.min_similarity <= 1:
            raise MedclsError(f"--min-similarity is {self.min_similarity}; give a number from 0 to 1.")
        if self.files and (self.query or self.until != Settings.until):
            raise MedclsError("--query and --until narrow a search of PubMed. Leave them out, or the files.")

    @property
    def term(self) -> str:
        """The search, in PubMed's syntax."""
        kind = self.publication_type.replace('"', "")
        terms = ["" if kind.lower() == ANY_TYPE else f'"{kind}"[pt]', "hasstructuredabstract"]
        return " AND ".join(filter(None, [*terms, self.query and f"({self.query})"]))
