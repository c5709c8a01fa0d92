"""The manual's commands and snippets, as they stand. `reader.py` has the rules."""

import re
from pathlib import Path

import pytest

from medcls.recipe.loading import KEYS, SECTIONS
from tests.docs.manual import PAGES, ROOT, blocks, commands, spans
from tests.docs.parsing import check_other_program, resolve


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_reader_can_follow_the_page(page, reader):
    for language, code in blocks(page):
        reader.follow(language, code)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_running_text_name_what_exists(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for span in spans(page):
        if span.startswith("medcls "):
            resolve(next(commands(re.sub(r"[][]|\|\w+| \.\.\.", "", span)))[1:])  # it may be a synopsis
        elif span.startswith(("make ", "pip ", "pytest ", "python ")):
            check_other_program(next(commands(span)))


def test_the_manual_has_every_recipe_key_and_no_others():
    key = re.compile(rf"(?<![\w./-])(?:{'|'.join(SECTIONS)})\.(?!(?:txt|csv|xlsx|jsonl?|7z|md)\b)\w+")
    assert {found for page in PAGES for span in spans(page) for found in key.findall(span)} <= set(KEYS)
    assert set(KEYS) - set(SECTIONS) <= set(spans("docs/reference/recipes.md"))


def test_commands_are_run_and_not_merely_parsed(reader):
    reader.follow("sh", "SEED=1 medcls predict runs/demo \\\n new.csv -o out.csv --ray HEAD:1 | head  # note")
    assert Path("out.csv").read_text("utf-8-sig").splitlines()[0].endswith(",label,score")


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("medcls train demo", "no verb"),
        ("medcls run dmeo", "Did you mean demo"),
        ("medcls run RECIPE train.rate=1", "unknown key"),
        ("medcls run RECIPE data.name=pubmed", "pubmed"),
        ("medcls study paper2_sizes method=t9 --ray HEAD:6379", "no level t9"),
        ("medcls predict MODEL FILE --fromat csv", "No such option"),
        ("medcls predict runs/never_made new.csv", "never_made"),
        ("python -m paddle.distributed.launch tools/run_recipe.py dmeo", "Did you mean demo"),
        ("python tools/measure_serving.py MODEL FILE --minutes 1", "no --minutes"),
        ("pip install '.[rays]'", "no extra"),
        ("make tset", "tset"),
    ],
)
def test_a_wrong_command_is_caught(reader, command, complaint):
    with pytest.raises(Exception, match=complaint):
        reader.follow("sh", command)
