"""A stand-in for E-utilities on loopback, serving model-written records."""

import json
import threading
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import pytest

from medcls.pubmed import eutils

SECTIONS = (
    ("Objectives:", "We asked why."),
    ("METHODES", "We saw 9. All agreed."),
    ("RESULTS", "It worked."),
)


def record(pmid, sections=SECTIONS, kind="Observational Study", title="A cohort"):
    texts = "".join(f'<AbstractText Label="{label}">{text}</AbstractText>' for label, text in sections)
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{pmid}</PMID><Article><ArticleTitle>{title}</ArticleTitle>"
        f"<Abstract>{texts}</Abstract><PublicationTypeList><PublicationType>{kind}</PublicationType>"
        "</PublicationTypeList></Article></MedlineCitation></PubmedArticle>"
    )


class PubMed(HTTPServer):
    """Time is a counter that only the client's `sleep` moves, so that limits are checked without waiting."""

    record = staticmethod(record)

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/entrez/eutils/"
        self.days, self.records = {}, {}
        self.now, self.limited, self.requests = 0.0, True, []
        self.interfere = lambda number: None  # may return the (status, body) to send instead

    def add(self, pmids, a_day=1):
        for pmid in pmids:
            self.days[str(pmid)] = f"{date(2015, 1, 1) + timedelta(pmid // a_day):%Y/%m/%d}"
            self.records[str(pmid)] = record(pmid)

    def sleep(self, seconds):
        self.now += seconds

    def answer(self, path, form):
        self.requests.append((self.now, path, form))
        recent = sum(self.now - then < 0.999 for then, *_ in self.requests)
        if self.limited and recent > (10 if "api_key" in form else 3):
            return 429, json.dumps({"error": "API rate limit exceeded", "count": str(recent)})
        if reply := self.interfere(len(self.requests)):
            return reply
        if path.endswith("/efetch.fcgi"):
            found = "".join(self.records.get(pmid, "") for pmid in form["id"].split(","))
            return 200, f"<PubmedArticleSet>{found}</PubmedArticleSet>"
        pmids = [pmid for pmid, day in self.days.items() if form["mindate"] <= day <= form["maxdate"]]
        ids = "".join(f"<Id>{pmid}</Id>" for pmid in pmids[: min(int(form.get("retmax", 20)), 9999)])
        return 200, f"<eSearchResult><Count>{len(pmids)}</Count><IdList>{ids}</IdList></eSearchResult>"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        status, body = self.server.answer(self.path, form)
        if status:  # otherwise hang up
            self.send_response(status)
            if status == 503:
                self.send_header("Retry-After", "30")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def pubmed(monkeypatch):
    with PubMed() as server:
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(eutils, "sleep", server.sleep)
        monkeypatch.setattr(eutils, "monotonic", lambda: server.now)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def heading_file(tmp_path):
    path = tmp_path / "headings.txt"
    path.write_bytes(
        b"\xef\xbb\xbfOBJECTIVES|OBJECTIVE|N|1\r\nMETHODS|METHODS|N|1\r\n\r\nRESULTS|RESULTS\r\n"
    )
    return path
