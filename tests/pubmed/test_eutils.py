from datetime import date

import pytest

from medcls.errors import MedclsError
from medcls.pubmed.eutils import EUtilities

LAST = date(2022, 2, 25)


@pytest.mark.parametrize("count", [9_999, 10_000, 25_000])
def test_search_gets_past_the_cap(pubmed, count):
    pubmed.add(range(count), a_day=50)
    assert sorted(map(int, EUtilities(pubmed.url).search("term", LAST))) == list(range(count))


def test_one_day_over_the_cap_is_refused(pubmed):
    pubmed.add(range(10_000), a_day=10_000)
    with pytest.raises(MedclsError, match="10,000 matches entered PubMed on 2015-01-01"):
        EUtilities(pubmed.url).search("term", LAST)


@pytest.mark.parametrize(("key", "rate"), [("", 3), ("k3y", 10)])
def test_keeps_to_the_rate_limit(pubmed, key, rate):
    client = EUtilities(pubmed.url, key)
    assert [client.fetch(["1"]) for _ in range(13)] == [[]] * 13
    assert len(pubmed.requests) == 13
    assert pubmed.now == pytest.approx(12 / rate)


FAULTS = [
    (429, '{"error":"API rate limit exceeded","count":"11"}'),
    (502, "<html>Bad gateway</html>"),
    (200, "<eSearchResult><ERROR>Search Backend failed</ERROR></eSearchResult>"),
    (200, '{"esearchresult": {"ERROR": "Search Backend failed"}}'),
    (200, "<PubmedArticleSet><PubmedArt"),
    (200, "<eSearchResult><Count>2</Count><IdList><Id>1</Id></IdList></eSearchResult>"),
    (200, ""),
    (None, ""),
]


@pytest.mark.parametrize("fault", FAULTS)
def test_passing_faults_are_retried(pubmed, fault):
    pubmed.add([1, 2])
    pubmed.interfere = lambda number: fault if number % 2 else None
    client = EUtilities(pubmed.url)
    assert client.search("term", LAST) == ["1", "2"]
    assert [article.document.pmid for article in client.fetch(["1", "2", "3"])] == ["1", "2"]


def test_retry_after_is_obeyed(pubmed):
    pubmed.interfere = lambda number: (503, "") if number == 1 else None
    EUtilities(pubmed.url).fetch(["1"])
    assert pubmed.now == 30


@pytest.mark.parametrize(("status", "tries"), [(400, 1), (429, 6)])
def test_failures_name_the_cause_but_not_the_key(pubmed, status, tries):
    pubmed.interfere = lambda number: (status, '{"error": "bad key k3y", "api-key": "192.0.2.1"}')
    with pytest.raises(MedclsError, match=rf"answered {status} \(bad key \[API key\]\)\."):
        EUtilities(pubmed.url, "k3y").fetch(["1"])
    assert len(pubmed.requests) == tries
    assert all(form["api_key"] == "k3y" and "k3y" not in path for _, path, form in pubmed.requests)


def test_a_dropped_phrase_is_an_error(pubmed):
    warning = '<WarningList><QuotedPhraseNotFound>"Typo"[pt]</QuotedPhraseNotFound></WarningList>'
    pubmed.interfere = lambda number: (200, f"<eSearchResult><Count>5</Count>{warning}</eSearchResult>")
    with pytest.raises(MedclsError, match='does not know "Typo"'):
        EUtilities(pubmed.url).search("term", LAST)


@pytest.mark.parametrize("body", ["<eFetchResult><ERROR>Failed to connect</ERROR></eFetchResult>", ""])
def test_a_400_is_retried_for_a_fetch_but_not_for_a_search(pubmed, body):
    pubmed.add([1])
    pubmed.interfere = lambda number: (400, body) if number % 2 else None
    client = EUtilities(pubmed.url)
    assert [article.document.pmid for article in client.fetch(["1"])] == ["1"]
    with pytest.raises(MedclsError, match="answered 400"):
        client.search("term", LAST)
