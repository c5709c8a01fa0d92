"""`medcls corpus`: build a labelled corpus from PubMed's structured abstracts."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from medcls.pubmed.settings import EUTILS_URL, Settings  # imports nothing heavy

UNTIL = datetime.fromisoformat(Settings.until.isoformat())  # typer parses no bare dates


def command(
    files: Annotated[
        list[Path] | None,
        Argument(
            help="PubMed XML, oldest first. Without any, PubMed is searched.", exists=True, dir_okay=False
        ),
    ] = None,
    out: Annotated[Path, Option("--out", "-o", help="The folder to create.")] = Path("data/pubmed_20k_os"),
    publication_type: Annotated[
        str, Option("--type", help="A PubMed publication type, or 'any'.")
    ] = Settings.publication_type,
    query: Annotated[str, Option(help="Further search terms, in PubMed's syntax.")] = "",
    until: Annotated[
        datetime, Option(formats=["%Y-%m-%d"], help="Search what had entered PubMed by this day.")
    ] = UNTIL,
    size: Annotated[
        int, Option(help="Abstracts to sample; an eighth each go to dev and test.")
    ] = Settings.size,
    seed: Annotated[int, Option(help="Decides the sample and the split.")] = Settings.seed,
    exclude: Annotated[
        list[Path] | None,
        Option(
            help="A corpus folder or file, or a list of PMIDs, to leave out. May be repeated.", exists=True
        ),
    ] = None,
    heading_map: Annotated[
        Path | None,
        Option(help="Rows of heading|role. Default: NLM's file, downloaded.", exists=True, dir_okay=False),
    ] = None,
    min_similarity: Annotated[
        float, Option(help="How like a listed heading an unlisted one must be; 1 turns fuzzy matching off.")
    ] = Settings.min_similarity,
    api_key: Annotated[str, Option(envvar="NCBI_API_KEY", help="Allows 10 requests a second, not 3.")] = "",
    email: Annotated[str, Option(envvar="NCBI_EMAIL", help="Where NCBI can reach you.")] = "",
    eutils_url: Annotated[str, Option(help="The address of E-utilities, or of a mirror.")] = EUTILS_URL,
) -> None:
    """Build a labelled corpus from PubMed's structured abstracts; by default, PubMed 20k OS."""
    from medcls.pubmed.builder import build_corpus
    from medcls.pubmed.eutils import EUtilities

    settings = Settings(
        files=tuple(files or ()),
        publication_type=publication_type,
        query=query,
        until=until.date(),
        size=size,
        seed=seed,
        exclude=tuple(exclude or ()),
        heading_map=heading_map,
        min_similarity=min_similarity,
    )
    report = build_corpus(out, settings, EUtilities(eutils_url, api_key, email))
    for split, count in report["abstracts"].items():
        echo(
            f"{out / split}.txt: {count:,} abstracts, {sum(report['sentences'][split].values()):,} sentences"
        )
    for name in ("left_out", "fuzzy_matches"):
        counts = ", ".join(f"{count:,} {what}" for what, count in report[name].items())
        echo(f"{out / name}.tsv: {counts or 'none'}")
