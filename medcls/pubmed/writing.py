"""A corpus folder: the three splits in the PubMed RCT format, the titles, and the report."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from typing import Any, TextIO

from medcls.pubmed.screening import NOT_SAMPLED, SPLITS, Screen
from medcls.pubmed.store import Record

REPORT = "report.json"
FILES = ("train.txt", "dev.txt", "test.txt", "titles.tsv", "left_out.tsv", "fuzzy_matches.tsv", REPORT)


def split_sizes(size: int) -> dict[str, int]:
    """The shares of PubMed 20k RCT: 15,000, 2,500 and 2,500."""
    held_out = max(1, size // 8)
    return {"train": size - 2 * held_out, "dev": held_out, "test": held_out}


def write_corpus(
    folder: Path, records: Iterable[Record], size: int, screen: Screen, source: dict[str, Any]
) -> None:
    """Write the first `size` usable records, and list all the others."""
    folder.mkdir()
    sizes = split_sizes(size)
    places = chain.from_iterable(repeat(split, count) for split, count in sizes.items())
    sentences: dict[str, Counter[str]] = {split: Counter() for split in SPLITS}
    reasons: Counter[str] = Counter()
    headings: Counter[str] = Counter()
    with ExitStack() as stack:

        def create(name: str) -> TextIO:
            return stack.enter_context((folder / name).open("w", encoding="utf-8", newline=""))

        texts = {split: create(f"{split}.txt") for split in SPLITS}
        add_title = _table(create("titles.tsv"), "pmid", "title")
        leave_out = _table(create("left_out.tsv"), "pmid", "reason", "detail")
        for record in records:
            headings.update({screen.heading_map.match(heading).heading for heading in record.headings})
            if record.reason or not (split := next(places, None)):
                reasons[record.reason or NOT_SAMPLED] += 1
                leave_out(record.pmid, record.reason or NOT_SAMPLED, record.detail)
                continue
            roles = [screen.heading_map.match(heading).role for heading in record.headings]
            lines = (f"{role}\t{sentence}\n" for role, sentence in zip(roles, record.sentences, strict=True))
            texts[split].writelines([f"###{record.pmid}\n", *lines, "\n"])
            sentences[split].update(roles)
            # The space keeps a spreadsheet from taking the title for a formula.
            add_title(record.pmid, " " * record.title.startswith(("=", "+", "-", "@")) + record.title)
        fuzzy = _list_fuzzy_matches(create("fuzzy_matches.tsv"), headings, screen)
        report = {"source": source, "abstracts": sizes, "sentences": sentences, "left_out": reasons}
        json.dump(report | {"fuzzy_matches": fuzzy}, create(REPORT), indent=2, ensure_ascii=False)


def _list_fuzzy_matches(file: TextIO, headings: Counter[str], screen: Screen) -> dict[str, int]:
    add = _table(file, "heading", "nearest", "role", "similarity", "verdict", "abstracts")
    verdicts = {"accepted": 0, "rejected": 0}
    for heading, count in sorted(headings.items(), key=lambda item: (-item[1], item[0])):
        if (match := screen.heading_map.match(heading)).nearest != heading:
            verdict = "accepted" if match.similarity >= screen.settings.min_similarity else "rejected"
            verdicts[verdict] += 1
            add(heading, match.nearest, match.role, match.similarity, verdict, count)
    return verdicts


def _table(file: TextIO, *header: str) -> Callable[..., object]:
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(header)
    return lambda *cells: writer.writerow(cells)
