"""Tiny files under whatever names a page gives them. The name decides the content."""

import csv
import gzip
import json
import random
import zlib
from functools import cache
from pathlib import Path, PurePosixPath

from openpyxl import Workbook

from medcls.data import DATASETS
from medcls.pubmed.heading_map import NLM_URL, ROLES
from medcls.recipe import LABEL_MAPS, load_recipe, shipped_recipes
from tests.conftest import CUES
from tests.pubmed.conftest import record

SPLITS = ("train", "dev", "test")
CBLUE = {dataset.cblue_task: name for name, dataset in DATASETS.items() if dataset.cblue_task}
SENTENCES = ("Pain is common.", "We asked why.", "We saw {} patients.", "Fever fell.", "The trial worked.")
KINDS = ("Observational Study", "Randomized Controlled Trial")


def write_file(path):
    """Write a file of a format that medcls reads, and say whether the name was one."""
    suffix, stem = Path(path.name.removesuffix(".gz")).suffix, path.name.partition(".")[0]
    first = zlib.crc32(str(path).encode()) % 10**6 + 10**7  # so that no two files share their records
    abstracts = {n: [text.format(n) for text in SENTENCES] for n in range(first, first + 20)}
    task = stem.rpartition("_")[0]
    rows = _queries(first, _labels_of(CBLUE[task]) if task in CBLUE else list(CUES))
    if stem == "screened":
        rows = _queries(first, ["include", "exclude"])
    if stem == "new" or (task in CBLUE and stem.endswith("_test")):
        rows = [{"text": row["text"]} for row in rows]

    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".xlsx":
        book = Workbook()
        for cells in [rows[0].keys(), *(row.values() for row in rows)]:
            book.active.append(list(cells))
        book.save(path)
    elif suffix in (".csv", ".tsv"):
        with _open(path) as file:
            table = csv.DictWriter(file, rows[0], delimiter="," if suffix == ".csv" else "\t")
            table.writeheader()
            table.writerows(rows)
    elif (lines := _lines(suffix, stem in SPLITS, rows, abstracts)) is not None:
        with _open(path) as file:
            file.writelines(f"{line}\n" for line in lines)
    return path.exists()


def write_data_folder(folder):
    """One folder that serves as the `data.dir` of any named set."""
    for split in SPLITS:
        for name in (f"{split}.txt", *(f"{task}_{split}.json" for task in CBLUE)):
            write_file(folder / name)


def write_cache(home):
    """$MEDCLS_HOME, as it is once everything has been downloaded."""
    for name, dataset in DATASETS.items():
        for download in dataset.downloads:
            for file in (PurePosixPath(download.url).name, *download.members):
                if not write_file(path := home / "datasets" / name / file):
                    path.touch()  # an archive, already unpacked
    (home / "nlm").mkdir()
    (home / "nlm" / PurePosixPath(NLM_URL).name).write_text("".join(f"{role}|{role}\n" for role in ROLES))


def article(pmid, sentences=SENTENCES):
    return record(pmid, zip(ROLES, sentences, strict=True), KINDS[pmid % 2])


@cache
def _labels_of(name):
    """Every label that a shipped recipe names for this data set."""
    recipes = [recipe for recipe in map(load_recipe, shipped_recipes()) if recipe.data.name == name]
    return sorted({label for recipe in recipes for key in LABEL_MAPS for label in getattr(recipe, key)})


def _queries(seed, labels):
    draw = random.Random(seed)
    noise = "头痛发热咳嗽腹泻孩子老人今天"
    return [
        {"text": "".join(draw.choices(noise, k=8)) + CUES.get(label, ""), "label": label}
        for label in labels * 12
    ]


def _open(path):
    return (gzip.open if path.suffix == ".gz" else open)(path, "wt", encoding="utf-8", newline="")


def _lines(suffix, is_split, rows, abstracts):
    match suffix, is_split:
        case ".txt", _:
            return [
                f"###{pmid}\n" + "".join(map("{}\t{}\n".format, ROLES, sentences))
                for pmid, sentences in abstracts.items()
            ]
        case ".jsonl", True:
            return [json.dumps({"sentences": sentences, "labels": ROLES}) for sentences in abstracts.values()]
        case ".jsonl", False:
            return map(json.dumps, rows)
        case ".json", _:
            return [json.dumps(rows)]
        case ".nbib", _:
            return [f"PMID- {pmid}\nAB  - {' '.join(sentences)}\n" for pmid, sentences in abstracts.items()]
        case ".ris", _:
            return [f"TY  - JOUR\nAB  - {' '.join(sentences)}\nER  - \n" for sentences in abstracts.values()]
        case ".xml", _:
            return ["<PubmedArticleSet>", *map(article, abstracts, abstracts.values()), "</PubmedArticleSet>"]
    return None
