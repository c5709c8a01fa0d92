"""Every shipped study, narrowed, on tiny checkpoints."""

from itertools import chain
from pathlib import Path

import pytest
from lxml import html

from medcls.study import load_study, run_study, shipped_studies

RUNS = {
    "paper1_backbones": 24,
    "paper1_loss": 4,
    "paper1_seeds": 80,
    "paper1_templates": 4,
    "paper2_backbones": 24,
    "paper2_hsln": 2,
    "paper2_sizes": 70,
    "paper2_transfer": 70,
}


@pytest.fixture
def run(data_root, tmp_path):
    def run(name, overrides):
        small = {"data.dir": data_root, "train.max_steps": 2, "precision": "fp32", "out": tmp_path / "out"}
        outcome = run_study(load_study(name, small | overrides))
        assert not outcome.failures
        return outcome.results, html.parse(tmp_path / "out" / "report.html")

    return run


def test_every_study_loads_whole_and_its_fine_tuning_is_plain():
    cells = {name: load_study(name).cells for name in shipped_studies()}
    assert {name: len(own) for name, own in cells.items()} == RUNS
    every = chain(*cells.values())
    recipes = [cell.recipe for cell in every if "fine-tuning" in cell.name or "no-prompt" in cell.name]
    assert {
        (r.head, r.template, r.small_data, r.train.freeze, r.transitions, r.teaching.members) for r in recipes
    } == {("linear", "{text}", False, None, None, 0)}


def test_the_table_of_templates_trains_them_all_alike():
    cells = load_study(Path(__file__).parents[2] / "tools/studies/abstract_templates.yaml").cells
    own = {"head": True, "template": True, "max_length": True, "out": True, "train": {"batch_size"}}
    assert len({cell.recipe.model_dump_json(exclude=own) for cell in cells}) == 1 < len(cells)
    assert cells[0].recipe.transitions == 0


def test_paper1_backbones(run, checkpoint, tmp_path):
    backbones = [checkpoint("bert"), checkpoint()]
    results, _ = run("paper1_backbones", {"backbone": backbones, "task": "CHIP-CTC"})
    assert [result.metrics["head"] for result in results] == ["linear", "mlm", "linear", "mts"]
    assert all(result.labels(["backbone"]) == [result.metrics["backbone"]] for result in results)
    assert "macbert" not in (tmp_path / "out" / "report.md").read_text("utf-8")


def test_paper1_seeds(run, checkpoint, read_table):
    stand_in = {"backbone": "ernie-health-chinese", "backbone.ernie-health-chinese": checkpoint()}
    run("paper1_seeds", stand_in | {"task": "KUAKE-QIC", "seed": "1,2"})
    (row,) = read_table("comparisons")
    assert (row["backbone"], row["Pairs"], row["Paper's p, greater"]) == (checkpoint(), "2", "1.465e-10†‡§")


def test_paper1_templates(run, checkpoint, read_table):
    run("paper1_templates", {"backbone": checkpoint()})
    rows = read_table("means")
    assert len(rows) == 4 and (rows[3]["template"], rows[3]["paper"]) == ("{text}的意图是{label}", "0.8661")


def test_paper1_loss(run, checkpoint, read_table):
    _, page = run("paper1_loss", {"backbone": checkpoint()})
    assert len({row["Data"] for row in read_table("labels")}) == 4  # two sets, though in one folder
    assert page.xpath("//*[@id='losses']//span/text()") == ["fine-tuning", "prompt-tuning"] * 2
    assert page.xpath("//*[@id='losses']//text/text()").count("Smoothed, log scale") == 2


def test_paper2_hsln(run, read_table):
    results, _ = run("paper2_hsln", {"hsln.width": 8})
    rows = {(row["corpus"], row["Label"]): row for row in read_table("classes")}
    assert len(rows) == 12 and rows["RCT-200k", "OBJECTIVE"]["Recall, paper"] == "0.7989‡§"
    assert float(rows["RCT-20k", "Weighted average"]["F1"]) == pytest.approx(results[0].score)


def test_paper2_backbones(run, checkpoint, read_table):
    run("paper2_backbones", {"backbone": checkpoint("roberta")})
    assert [list(row) for row in read_table("scores")] == [
        ["backbone", "no-prompt", "t1", "t2", "t3", "t4", "t5"]
    ]


def test_paper2_sizes(run, checkpoint):
    narrow = {"corpus": "RCT-20k", "method": "t5,hsln", "data.fraction": "0.05,0.5"}
    results, page = run("paper2_sizes", narrow | {"backbone": checkpoint("bert"), "hsln.width": 8})
    assert [result.run.train_labels["RESULTS"] for result in results] == [1, 10, 1, 10]
    assert [result.paper for result in results] == [[0.9146], [0.9335], [0.8858], [0.9127]]
    assert ["†" in result.marks for result in results] == [True, True, False, False]
    assert {"5%", "50%"} <= set(page.xpath("//*[@id='sizes']//text/text()"))


def test_paper2_transfer(run, checkpoint):
    results, _ = run(
        "paper2_transfer", {"backbone": checkpoint("bert"), "method": "t3", "data.fraction": 0.1}
    )
    assert {tuple(r.labels(["corpus", "test"])): (r.paper, r.metrics["left_out"]) for r in results} == {
        ("RCT", "RCT"): ([], 0),
        ("OS", "RCT"): ([0.8880], 0),
        ("RCT", "OS"): ([0.8741], 1),
        ("OS", "OS"): ([], 0),
    }
