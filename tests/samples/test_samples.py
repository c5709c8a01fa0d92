import csv
from collections import Counter
from importlib.resources import files

import pytest

INTENTS = ["病情诊断", "病因分析", "治疗方案", "就医建议", "注意事项", "医疗费用"]
ROLES = {"BACKGROUND", "OBJECTIVE", "METHODS", "RESULTS", "CONCLUSIONS"}


def read(name):
    return (files("medcls.samples") / name).read_text(encoding="utf-8")


def queries(split):
    return list(csv.DictReader(read(f"queries_{split}.csv").splitlines()))


def abstracts(split):
    blocks = read(f"abstracts_{split}.txt").split("\n\n")
    return [[line.split("\t") for line in block.splitlines()[1:]] for block in blocks]


@pytest.mark.parametrize(("split", "count"), [("train", 24), ("test", 8)])
def test_queries_are_balanced(split, count):
    assert Counter(row["label"] for row in queries(split)) == dict.fromkeys(INTENTS, count)


@pytest.mark.parametrize(("split", "count"), [("train", 16), ("test", 4)])
def test_abstracts_use_every_role(split, count):
    assert len(abstracts(split)) == count
    assert {label for abstract in abstracts(split) for label, _ in abstract} == ROLES


def test_no_text_is_in_two_places():
    texts = [row["text"] for row in queries("train") + queries("test")] + read("queries_new.txt").splitlines()
    sentences = [text for abstract in abstracts("train") + abstracts("test") for _, text in abstract]
    assert len(set(texts + sentences)) == len(texts + sentences)
    assert not any(sentence in read("abstracts_new.txt") for sentence in sentences)
