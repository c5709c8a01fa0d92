"""From PubMed, or its XML files, to a corpus folder."""

import hashlib
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from medcls.data.abstracts.pubmed_xml import read_articles
from medcls.data.abstracts.records import Records
from medcls.data.streams import open_bytes
from medcls.errors import MedclsError
from medcls.files import atomic, checksum, remove
from medcls.progress import progress
from medcls.pubmed.eutils import EUtilities
from medcls.pubmed.heading_map import read_heading_map
from medcls.pubmed.screening import EXCLUDED, NOT_SAMPLED, SPLITS, Screen, read_pmids
from medcls.pubmed.settings import Settings
from medcls.pubmed.store import Record, Store, open_store
from medcls.pubmed.writing import FILES, REPORT, write_corpus

log = logging.getLogger(__name__)

BATCH = 200  # records a request
USABLE = ""  # no reason to leave it out


def build_corpus(out: Path, settings: Settings, client: EUtilities | None = None) -> dict[str, Any]:
    """Build the corpus in `out`, resuming any killed build with the same settings, and return its report."""
    out = out.resolve()
    screen = Screen(settings, read_heading_map(settings.heading_map), read_pmids(settings.exclude))
    source = _describe(screen)
    work = out.with_name(f".{out.name}-{_digest(source)}.sqlite")
    if _holds(out, source):
        log.info("%s already holds this corpus.", out)
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        with open_store(work, settings.seed) as store:
            if settings.files:
                _read_files(store, screen)
            else:
                _download(store, screen, client or EUtilities())
            size = _size(store, settings)
            with atomic(out) as folder:
                write_corpus(folder, store, size, screen, source)
    remove(work)
    remove(Path(f"{work}-journal"))
    for leftover in out.parent.glob(".partial-*"):  # from a build that was killed while writing
        if leftover.name.split("-", 2)[-1] == out.name:
            remove(leftover)
    return json.loads((out / REPORT).read_bytes())


def _describe(screen: Screen) -> dict[str, Any]:
    """Everything that decides the corpus. Files count by their content, so they may be moved."""
    settings = screen.settings
    search = {"term": settings.term, "until": settings.until.isoformat()}
    return {
        **({"files": [checksum(path) for path in settings.files]} if settings.files else search),
        "publication_type": settings.publication_type,
        "size": settings.size,
        "seed": settings.seed,
        "min_similarity": settings.min_similarity,
        "heading_map": {
            "headings": len(screen.heading_map.roles),
            "digest": _digest(screen.heading_map.roles),
        },
        "excluded": {"pmids": len(screen.excluded), "digest": _digest(sorted(screen.excluded))},
    }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _holds(out: Path, source: dict[str, Any]) -> bool:
    """Whether this very corpus is there already. Anything else there is an error."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return False
    try:
        built = dict(json.loads((out / REPORT).read_bytes())["source"])
    except (OSError, ValueError, LookupError, TypeError):
        raise MedclsError(
            f"{out} exists and is not a corpus built by medcls. Choose another --out."
        ) from None
    if changed := [name for name in source if built.get(name) != source[name]]:
        raise MedclsError(f"{out} holds a corpus that differs in {', '.join(changed)}. Choose another --out.")
    if missing := [name for name in FILES if not (out / name).exists()]:
        raise MedclsError(f"{out} has lost {', '.join(missing)}. Delete the folder, or choose another --out.")
    return True


def _read_files(store: Store, screen: Screen) -> None:
    with progress("Reading PubMed XML", len(screen.settings.files)) as update:
        for done, path in enumerate(screen.settings.files, 1):
            if not store.has_done(step := f"file {done}"):
                store.add(_records_in(path, screen), step)
            update(done, path.name)


def _records_in(path: Path, screen: Screen) -> Iterator[Record]:
    records = Records(str(path))
    with open_bytes(path) as stream:
        yield from map(screen, read_articles(stream, records))
    yield from (Record(pmid, "deleted from PubMed") for pmid in records.deleted)
    records.report()


def _download(store: Store, screen: Screen, client: EUtilities) -> None:
    """List every match, then fetch them in the sample's order until there are enough."""
    settings = screen.settings
    if not store.has_done("search"):
        log.info("Searching PubMed up to %s for %s", settings.until, settings.term)
        pmids = client.search(settings.term, settings.until)
        if not pmids:
            raise MedclsError(f"PubMed has nothing for {settings.term}. Check --type, --query and --until.")
        store.add(
            (Record(pmid, EXCLUDED if pmid in screen.excluded else NOT_SAMPLED) for pmid in pmids), "search"
        )
    with progress("Fetching abstracts", settings.size) as update:
        while (usable := store.count(USABLE)) < settings.size and (pmids := store.first(NOT_SAMPLED, BATCH)):
            update(usable, "")
            fetched = {record.pmid: record for record in map(screen, client.fetch(pmids))}
            store.add(fetched.get(pmid, Record(pmid, "not returned by PubMed")) for pmid in pmids)


def _size(store: Store, settings: Settings) -> int:
    usable = store.count(USABLE)
    if usable < len(SPLITS):
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in store.reasons().items() if reason)
        raise MedclsError(
            f"Only {usable} abstracts can be used, and 3 are needed ({reasons or 'none left out'}).\n"
            "Give more records, or another --type ('any' takes all)."
        )
    if usable < settings.size:
        log.warning(
            "Only %s abstracts can be used, of the %s asked for.", f"{usable:,}", f"{settings.size:,}"
        )
    return min(usable, settings.size)
