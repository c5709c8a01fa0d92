"""Speed and memory of reading PubMed XML, the sentence splitter's boundary F1, and how each reader grows.

python tools/measure_reading.py --xml FILE.xml.gz ... --biorc800 dev.jsonl test.jsonl --growth
"""

import argparse
import gzip
import io
import json
import re
import resource
import tempfile
import time
import tracemalloc
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path

from medcls.data import read
from medcls.data.abstracts import canonical, split_abstract
from medcls.data.abstracts.pubmed_xml import read_pubmed_xml
from medcls.data.abstracts.sentences import split_sentences
from medcls.data.spreadsheets import write_table

COPIES = (2, 40)
RECORDS, CHARACTERS = 1_000, 50_000  # the usual sizes; each is also measured at ten times that
TEXT = "METHODS: We gave 5 mg to adults (n = 40). RESULTS: Pain fell."
# Each format's opening, one record and closing.
FORMATS = {
    "a.csv": ("text,label\n", f"{TEXT},A\n", ""),
    "a.jsonl": ("", f'{{"text": "{TEXT}"}}\n', ""),
    "a.json": ("[", f'{{"text": "{TEXT}"}},\n', '""]'),
    "plain.txt": ("", f"{TEXT}\n", ""),
    "rct.txt": ("", f"###1\nA\t{TEXT}\n\n", ""),
    "a.nbib": ("", f"PMID- 1\nAB  - {TEXT}\n\n", ""),
    "a.ris": ("", f"TY  - JOUR\nAB  - {TEXT}\nER  - \n", ""),
    "a.xml": (
        "<MedlineCitationSet>",
        f"<MedlineCitation><Article><Abstract><AbstractText>{TEXT}</AbstractText></Abstract></Article>"
        "</MedlineCitation>",
        "</MedlineCitationSet>",
    ),
    "a.ciw": ("", f"PT J\nAU Doe, J\nAB {TEXT}\nER\n\n", ""),
    "a.bib": ("", f"@article{{a,\n abstract = {{{TEXT}}}\n}}\n", ""),
    "endnote.xml": ("<xml><records>", f"<record><abstract>{TEXT}</abstract></record>", "</records></xml>"),
    "pubmed.txt": ("", f"1. Gait. 2020.\n\nFalls.\n\nDoe J.\n\n{TEXT}\n\nPMID: 1\n\n", ""),
    "fasttext.txt": ("", f"__label__A {TEXT}\n", ""),
    "html.xls": ("<table><tr><td>text", f"<tr><td>{TEXT}", "</table>"),
    "one-record.txt": ("###1\n", f"A\t{TEXT}\n", ""),
    "one-record.nbib": ("PMID- 1\nAB  - ", f"      {TEXT}\n", ""),
    "one-record.ris": ("TY  - JOUR\nAB  - ", f"{TEXT}\n", "ER  - \n"),
}
# Repeated into one long text: prose, and what each pattern nearly matches.
UNITS = (
    TEXT + " ",
    "患者好转。",
    "A",
    "Aa ",
    "AAA ",
    ". Aa",
    "a.",
    " ",
    "\n ",
    "+ ",
    "' ",
    "` ",
    ") - ",
    "方法与",
    "[",
    "<p>a",
    "1<sup>2</sup><sub>3</sub>",
    "<i a=b ",
    "&amp;",
    "© 2020 A. ",
    "Copyright of A ",
    ". (c) A",
    "。结果结论",
)


def measure_xml(path: Path) -> None:
    """Read the file's records repeated into one long gzip file, so that growth in memory would show."""
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    start = re.search(rb"<(?:PubmedArticle|MedlineCitation)[ >]", data)
    assert start, f"{path} has no records"
    head, records, tail = (
        data[: start.start()],
        data[start.start() : data.rindex(b"</")],
        data[data.rindex(b"</") :],
    )
    head, records, tail = (gzip.compress(part) for part in (head, records, tail))
    for copies in COPIES:
        with tempfile.TemporaryFile() as file:
            file.writelines([head, *[records] * copies, tail])
            file.seek(0)
            began = time.process_time()
            with io.BufferedReader(gzip.GzipFile(fileobj=file, mode="rb")) as stream:
                count = sum(bool(document.segments) for document in read_pubmed_xml(stream, path.name))
        rate, peak = count / (time.process_time() - began), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(f"{path.name}: {count:,} abstracts, {rate:,.0f} a CPU second, peak memory {peak / 1024:.0f} MB")


def boundaries(sentences: list[str]) -> set[int]:
    """Counted in visible characters, and without the end of the abstract, which nobody can miss."""
    return set(accumulate(len("".join(sentence.split())) for sentence in sentences[:-1]))


def measure_sentences(paths: list[Path]) -> None:
    abstracts = [json.loads(line)["sentences"] for path in paths for line in path.read_bytes().splitlines()]
    pairs = [(boundaries(gold), boundaries(split_sentences(" ".join(gold)))) for gold in abstracts]
    right = sum(len(gold & found) for gold, found in pairs)
    wanted, made = (sum(map(len, side)) for side in zip(*pairs, strict=True))
    f1 = 2 * right / (wanted + made)
    print(f"{wanted:,} boundaries: {wanted - right} missed, {made - right} extra, F1 {f1:.4f}")

    sentences = [sentence for abstract in abstracts for sentence in abstract] * 20
    began = time.process_time()
    for sentence in sentences:
        canonical(sentence)
    print(f"canonical: {(time.process_time() - began) / len(sentences) * 1e6:.1f} µs a sentence")


def growth(name: str, usual: Callable[[], object], tenfold: Callable[[], object]) -> None:
    """Memory is Python's own, so it leaves out what lxml holds; `--xml` shows that."""
    seconds, peaks = [], []
    usual()  # imports
    for job in (usual, tenfold):
        began = time.process_time()
        job()
        seconds.append(time.process_time() - began)
        tracemalloc.start()
        job()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    print(
        f"{name:20} {seconds[1] * 1e3:6.0f} ms (×{seconds[1] / seconds[0]:4.1f})"
        f" {peaks[1] / 1e6:6.1f} MB (×{peaks[1] / peaks[0]:4.1f})"
    )


def measure_growth(folder: Path) -> None:
    def reading(name: str, count: int) -> Callable[[], object]:
        path = folder / f"{count}-{name}"
        if name in FORMATS:
            opening, record, closing = FORMATS[name]
            path.write_text(opening + record * count + closing, encoding="utf-8")
        else:
            write_table((({"label": "A", "score": 1}, {"text": f"{n} {TEXT}"}) for n in range(count)), path)
        return lambda: deque(read(path, abstracts=True), 0)

    def spell(text: str) -> list[str]:
        return list(map(canonical, split_abstract(text)[0]))

    for name in (*FORMATS, "a.xlsx"):
        growth(name, reading(name, RECORDS), reading(name, 10 * RECORDS))
    for unit in UNITS:
        text = unit * (CHARACTERS // len(unit))
        growth(repr(unit[:12]), partial(spell, text), partial(spell, text * 10))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xml", type=Path, nargs="+", default=[])
    parser.add_argument("--biorc800", type=Path, nargs="+")
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    for xml in arguments.xml:
        measure_xml(xml)
    if arguments.biorc800:
        measure_sentences(arguments.biorc800)
    if arguments.growth:
        with tempfile.TemporaryDirectory() as scratch:
            measure_growth(Path(scratch))
