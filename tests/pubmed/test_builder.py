import gzip
import subprocess
import sys
from dataclasses import replace

import pytest

from medcls.data import read_labelled
from medcls.errors import MedclsError
from medcls.pubmed import builder
from medcls.pubmed.builder import build_corpus
from medcls.pubmed.eutils import EUtilities
from medcls.pubmed.screening import SPLITS, read_pmids
from medcls.pubmed.settings import Settings
from medcls.pubmed.store import open_store


def contents(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


def save(path, records):
    data = f"<PubmedArticleSet>{''.join(records)}</PubmedArticleSet>".encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.fixture
def local(pubmed, heading_file, tmp_path):
    pubmed.add(range(1, 41))
    return Settings(
        (save(tmp_path / "a.xml.gz", pubmed.records.values()),), size=16, heading_map=heading_file
    )


def test_every_record_is_used_or_listed(pubmed, heading_file, tmp_path):
    record = pubmed.record
    first = [
        *(record(pmid) for pmid in (1, 2, 2, 3, 4, 5)),
        record(6, kind="Review"),
        record(7, []),
        record(8, [("", "Plain text.")]),
        record(9, [("", "A lead."), ("RESULTS", "More.")]),
        record(10, [("方法", "纳入患者。"), ("RESULTS", "More.")]),
    ]
    revised = record(3, [("", "METHODS: We tried. RESULTS: It worked.")], title="=1+1")
    update = [revised, "<DeleteCitation><PMID>4</PMID></DeleteCitation>"]
    (listed := tmp_path / "pmids.txt").write_text("5\n")
    files = save(tmp_path / "a.xml", first), save(tmp_path / "b.xml", update)
    report = build_corpus(tmp_path / "out", Settings(files, exclude=(listed,), heading_map=heading_file))

    written = contents(tmp_path / "out")
    body = "OBJECTIVE\tWe asked why.\nMETHODS\tWe saw 9.\nMETHODS\tAll agreed.\nRESULTS\tIt worked.\n\n"
    assert sorted(written[f"{split}.txt"] for split in SPLITS) == [
        f"###1\n{body}",
        f"###2\n{body}",
        "###3\nMETHODS\tWe tried.\nRESULTS\tIt worked.\n\n",
    ]
    assert set(written["titles.tsv"].splitlines()) == {
        "pmid\ttitle",
        "1\tA cohort",
        "2\tA cohort",
        "3\t =1+1",
    }
    assert set(written["left_out.tsv"].splitlines()[1:]) == {
        "4\tdeleted from PubMed\t",
        "5\tin an excluded corpus\t",
        "6\tanother publication type\t",
        "7\tno abstract\t",
        "8\tnot structured\t",
        "9\ttext under no heading\t",
        "10\tunknown heading\t方法",
    }
    assert "METHODES\tMETHODS\tMETHODS\t0.875\taccepted\t2\n" in written["fuzzy_matches.tsv"]
    assert report["fuzzy_matches"] == {"accepted": 1, "rejected": 1}


def test_the_seed_decides_and_corpora_can_be_kept_apart(local, tmp_path):
    report = build_corpus(tmp_path / "a", local)
    assert report["abstracts"] == {"train": 12, "dev": 2, "test": 2}
    assert len(list(read_labelled(tmp_path / "a/train.txt"))) == 12
    build_corpus(tmp_path / "b", replace(local, seed=1))
    build_corpus(tmp_path / "c", replace(local, exclude=(tmp_path / "a",)))
    a, b, c = (read_pmids([tmp_path / name]) for name in "abc")
    assert len(a) == len(b) == len(c) == 16
    assert a != b and a.isdisjoint(c)


def test_searching_gives_the_same_corpus_as_files(local, pubmed, tmp_path, monkeypatch):
    monkeypatch.setattr(builder, "BATCH", 5)
    build_corpus(tmp_path / "a", local)
    build_corpus(tmp_path / "b", replace(local, files=()), EUtilities(pubmed.url))
    a, b = contents(tmp_path / "a"), contents(tmp_path / "b")
    assert all(
        a[name] == b[name] for name in ("train.txt", "dev.txt", "test.txt", "titles.tsv", "left_out.tsv")
    )
    assert pubmed.requests[0][2]["term"] == '"Observational Study"[pt] AND hasstructuredabstract'
    assert len(pubmed.requests) == 1 + 4  # no more is fetched than the sample needs


def test_a_record_that_pubmed_withholds_is_listed(local, pubmed, tmp_path):
    del pubmed.records["7"]
    build_corpus(tmp_path / "a", replace(local, files=()), EUtilities(pubmed.url))
    assert "\n7\tnot returned by PubMed" in contents(tmp_path / "a")["left_out.tsv"]


def test_nothing_is_overwritten(local, tmp_path):
    report, before = build_corpus(tmp_path / "a", local), contents(tmp_path / "a")
    assert build_corpus(tmp_path / "a", local) == report
    with pytest.raises(MedclsError, match="differs in seed"):
        build_corpus(tmp_path / "a", replace(local, seed=1))
    with pytest.raises(MedclsError, match="is not a corpus"):
        build_corpus(tmp_path, local)
    assert contents(tmp_path / "a") == before


def test_one_builder_at_a_time(tmp_path):
    path = tmp_path / "work"
    with open_store(path, 0), pytest.raises(MedclsError, match="Another process"), open_store(path, 0):
        pass


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"publication_type": "Review"}, "another publication type: 40"),
        ({"size": 2}, "--size"),
        ({"min_similarity": 80}, "--min-similarity"),
        ({"query": "asthma"}, "--query"),
    ],
)
def test_mistakes_are_named(local, tmp_path, change, message):
    with pytest.raises(MedclsError, match=message):
        build_corpus(tmp_path / "a", replace(local, **change))
    assert not (tmp_path / "a").exists()


# Dies without cleaning up, at the given call of the given function.
KILLED = """
import os, sys
from medcls.cli import main
name, calls = sys.argv[1], int(sys.argv[2])
def trace(frame, event, argument):
    global calls
    ours = frame.f_globals.get("__name__", "").startswith("medcls")
    if ours and frame.f_code.co_name == name and (calls := calls - 1) == 0:
        os._exit(9)
sys.settrace(trace)
main(sys.argv[3:])
"""


@pytest.mark.parametrize(
    ("function", "call", "requests_left"),
    [("_draw", 100, 3), ("_draw", 700, 1), ("_list_fuzzy_matches", 1, 0), ("remove", 1, 0)],
)
def test_a_killed_build_resumes(pubmed, heading_file, tmp_path, function, call, requests_left):
    pubmed.add(range(1, 451))
    pubmed.limited = False  # the child has its own clock
    command = ["corpus", "--size=300", f"--heading-map={heading_file}", f"--eutils-url={pubmed.url}"]
    command += ["--api-key=k3y-s3cret", "-o"]
    folder = tmp_path / "killed"
    child = [sys.executable, "-c", KILLED, function, str(call), *command, str(folder / "a")]
    killed = subprocess.run(child, capture_output=True)
    assert killed.returncode == 9
    saved = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"s3cret" not in saved + killed.stderr

    settings = Settings(size=300, heading_map=heading_file)
    pubmed.requests.clear()
    build_corpus(folder / "a", settings, EUtilities(pubmed.url))
    assert len(pubmed.requests) == requests_left
    build_corpus(tmp_path / "whole", settings, EUtilities(pubmed.url))
    assert contents(folder / "a") == contents(tmp_path / "whole")
    assert [path.name for path in folder.iterdir()] == ["a"]


def test_the_command_prints_a_summary(local, tmp_path):
    options = [f"--heading-map={local.heading_map}", "--size=16", f"--out={tmp_path / 'a'}"]
    command = [sys.executable, "-m", "medcls", "corpus", *local.files, *options]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "train.txt: 12 abstracts, 48 sentences" in printed
    assert "left_out.tsv: 24 not sampled" in printed
