"""Speed and memory of reading PubMed XML, and the sentence splitter's boundary F1.

python tools/measure_reading.py --xml FILE.xml.gz ... --biorc800 dev.jsonl test.jsonl
"""

import argparse
import gzip
import io
import json
import re
import resource
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from medcls.data.abstracts import canonical
from medcls.data.abstracts.pubmed_xml import read_pubmed_xml
from medcls.data.abstracts.sentences import split_sentences

COPIES = (2, 40)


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xml", type=Path, nargs="+", default=[])
    parser.add_argument("--biorc800", type=Path, nargs="+")
    arguments = parser.parse_args()
    for xml in arguments.xml:
        measure_xml(xml)
    if arguments.biorc800:
        measure_sentences(arguments.biorc800)
