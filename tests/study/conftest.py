import csv
import json

import pytest
import yaml

ROLES = ("BACKGROUND", "OBJECTIVE", "METHODS", "RESULTS", "CONCLUSIONS")


@pytest.fixture(scope="session")
def data_root(tmp_path_factory, queries):
    """Tiny files in each named set's layout. The OS test file shares one abstract with RCT's train."""
    root = tmp_path_factory.mktemp("sets")
    for task, key, names in (("KUAKE-QIC", "query", None), ("CHIP-CTC", "text", ("Age", "Diet", "Sign"))):
        labels = names * 40 if names else queries[1]
        rows = [{"id": f"s{n}", key: queries[0][n], "label": labels[n]} for n in range(36)]
        for split, part in (("train", rows[:24]), ("dev", rows[24:])):
            (root / f"{task}_{split}.json").write_text(json.dumps(part))
    sentences = "".join(f"{role}\t{role[0]} {role[1]} .\n" for role in ROLES)
    for number, name in enumerate(("pubmed_20k_rct", "pubmed_200k_rct", "pubmed_20k_os"), 1):
        (root / name).mkdir()
        for split, numbers in (("train", range(20)), ("dev", [20]), ("test", [21, 22])):
            pmids = [number * 10**7 + n for n in numbers] + [10**7 + 19] * (number == 3 and split == "test")
            (root / name / f"{split}.txt").write_text("".join(f"###{pmid}\n{sentences}\n" for pmid in pmids))
    return root


@pytest.fixture
def write_study(tmp_path, checkpoint, table):
    """write_study(**keys) is the path of a study on the clinic table, whose folder is tmp_path/out."""

    def write(**keys):
        settings = {"backbone": checkpoint(), "data.train": str(table), "train.max_steps": 3}
        settings |= {"out": str(tmp_path / "out"), "precision": "fp32"}
        settings |= {"head": "prompt", "small_data": False, "data.holdout": 0.2}
        path = tmp_path / "mine.yaml"
        path.write_text(yaml.safe_dump({"settings": settings, **keys}, sort_keys=False))
        return path

    return write


@pytest.fixture
def read_table(tmp_path):
    def read(name):
        with (tmp_path / "out" / "tables" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read
