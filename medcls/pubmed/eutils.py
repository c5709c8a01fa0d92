"""A client for NCBI's E-utilities that keeps to its limits and outlasts its bad moments."""

import io
import logging
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from time import monotonic, sleep
from typing import TypeVar

import requests
from lxml import etree

from medcls.data.abstracts.pubmed_xml import Article, read_articles
from medcls.data.abstracts.records import Records
from medcls.errors import MedclsError
from medcls.pubmed.settings import EUTILS_URL

log = logging.getLogger(__name__)
T = TypeVar("T")

SEARCH_CAP = 9_999  # documented as 10,000
FIRST_DAY = date(1700, 1, 1)  # PubMed's oldest records are from 1781
TIMEOUT = (10, 120)  # seconds to connect, and to wait for the next bytes
PAUSES = (1, 2, 4, 8, 16)  # seconds before each retry


class _Transient(Exception):
    """A failure that another try may cure."""


class EUtilities:
    def __init__(self, url: str = EUTILS_URL, api_key: str = "", email: str = "") -> None:
        self._url, self._api_key = url.rstrip("/"), api_key.strip()
        identity = {"db": "pubmed", "tool": "medcls", "email": email, "api_key": self._api_key}
        self._identity = {name: value for name, value in identity.items() if value}
        self._interval = 1 / (10 if self._api_key else 3)
        self._ready_at = 0.0

    def search(self, term: str, last: date, first: date = FIRST_DAY) -> list[str]:
        """Every PMID that matches and entered PubMed between the two days, however many there are."""
        days = {"datetype": "edat", "mindate": _day(first), "maxdate": _day(last)}
        count, pmids = self._call("esearch", {"term": term, "retmax": str(SEARCH_CAP), **days}, _read_search)
        if count <= SEARCH_CAP:
            return pmids
        if first == last:
            raise MedclsError(
                f"{count:,} matches entered PubMed on {first}, and a search returns at most {SEARCH_CAP:,}.\n"
                "Narrow it with --query, or build from PubMed's baseline files."
            )
        middle = first + (last - first) // 2
        return self.search(term, middle, first) + self.search(term, last, middle + timedelta(days=1))

    def fetch(self, pmids: Sequence[str]) -> list[Article]:
        """The records that PubMed has; it passes over an unknown PMID in silence."""
        return self._call("efetch", {"id": ",".join(pmids), "retmode": "xml"}, _read_fetch)

    def _call(self, utility: str, fields: dict[str, str], read: Callable[[bytes], T]) -> T:
        for pause in (*PAUSES, None):
            try:
                return read(self._post(utility, fields))
            except _Transient as error:
                fault = self._redacted(str(error))
            if pause is not None:
                log.warning("PubMed: %s; trying again in %d s", fault, pause)
                self._wait_at_least(pause)
        raise MedclsError(
            f"PubMed's {utility} failed {len(PAUSES) + 1} times: {fault}.\n"
            "Run the same command again to resume, or pass PubMed XML files."
        )

    def _post(self, utility: str, fields: dict[str, str]) -> bytes:
        sleep(max(0.0, self._ready_at - monotonic()))
        try:
            # Always POST: it takes any number of ids, and keeps the key out of URLs, which end up in logs.
            url, form = f"{self._url}/{utility}.fcgi", self._identity | fields
            response = requests.post(url, form, timeout=TIMEOUT, allow_redirects=False)
        except ValueError:
            raise MedclsError(f"{self._url} is not a web address. Check --eutils-url.") from None
        except requests.RequestException as error:
            raise _Transient(f"the connection failed ({type(error).__name__})") from None
        finally:
            self._wait_at_least(self._interval)  # from the reply, so that no delay can bunch requests up
        status, complaint = response.status_code, _complaint(response)
        if status == 200 and not complaint:
            return response.content
        fault = f"the server answered {status}" + (f" ({complaint})" if complaint else "")
        # EFetch reports its backend's failures as 400. A refused key is a 400 too, but in JSON.
        relayed = utility == "efetch" and status == 400 and not _is_json(response)
        if status in (200, 429) or status >= 500 or relayed:
            if (seconds := response.headers.get("Retry-After", "")).isdecimal():
                self._wait_at_least(min(int(seconds), 300))
            raise _Transient(fault)
        raise MedclsError(self._redacted(f"PubMed: {fault}. Check the API key, --query and --eutils-url."))

    def _wait_at_least(self, seconds: float) -> None:
        self._ready_at = max(self._ready_at, monotonic() + seconds)

    def _redacted(self, message: str) -> str:
        return message.replace(self._api_key, "[API key]") if self._api_key else message


def _day(day: date) -> str:
    return day.isoformat().replace("-", "/")


def _is_json(response: requests.Response) -> bool:
    return response.content.lstrip().startswith(b"{")


def _complaint(response: requests.Response) -> str:
    """The error inside a reply of any status. Other fields can echo the key or the caller's address."""
    if _is_json(response):
        try:
            body = response.json()
        except ValueError:
            return ""
        return str(body.get("error") or body.get("esearchresult", {}).get("ERROR") or "")
    _, found, rest = response.content.partition(b"<ERROR>")
    return " ".join(rest.partition(b"<")[0].decode(errors="replace").split()) if found else ""


def _read_search(reply: bytes) -> tuple[int, list[str]]:
    try:
        result = etree.fromstring(reply, etree.XMLParser(resolve_entities=False))
        count = int(result.findtext("Count", ""))
    except (etree.XMLSyntaxError, ValueError):
        raise _Transient("the reply is not a search result") from None
    # PubMed drops a phrase that it does not know and searches for the rest, which would be another corpus.
    unknown = result.xpath("ErrorList/*/text() | WarningList/QuotedPhraseNotFound/text()")
    if unknown and count:
        raise MedclsError(f"PubMed does not know {', '.join(unknown)}. Check --type and --query.")
    pmids = [str(pmid) for pmid in result.xpath("IdList/Id/text()")]
    if len(pmids) < count <= SEARCH_CAP:
        raise _Transient(f"the search listed {len(pmids):,} of its {count:,} matches")
    return count, pmids


def _read_fetch(reply: bytes) -> list[Article]:
    try:
        return list(read_articles(io.BytesIO(reply), Records("PubMed")))
    except MedclsError:
        raise _Transient("the reply is cut short, or is not PubMed XML") from None
