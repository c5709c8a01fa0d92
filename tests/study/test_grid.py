import json
from pathlib import Path

import pytest

from medcls import MedclsError
from medcls.fitting import make_plan
from medcls.runs.splits import load_splits
from medcls.study import load_study

TWO_MODELS = {"model": {"BERT": {"recipe": "kuake_qic_mlm"}, "ERNIE": {"recipe": "kuake_qic_mts"}}}


@pytest.mark.parametrize("abstracts", [False, True])
def test_fine_tuning_takes_none_of_own_datas_shortcuts(tmp_path, checkpoint, table, data_root, abstracts):
    def planned(**overrides):
        (cell,) = load_study(path, overrides).cells
        assert cell.departures <= overrides.keys()
        return make_plan(cell.recipe, load_splits(cell.recipe))

    (half_labelled := tmp_path / "a.csv").write_text(table.read_text("utf-8") + "孩子今天吃药,\n", "utf-8")
    train = data_root / "pubmed_20k_rct" / "train.txt" if abstracts else half_labelled
    settings = {"backbone": checkpoint(layers=7), "data.train": str(train)}
    (path := tmp_path / "a.yaml").write_text(json.dumps({"settings": settings, "axes": {"head": ["linear"]}}))
    recipe = (plan := planned()).recipe
    assert (recipe.template, recipe.train.freeze, recipe.transitions) == ("{text}", None, 0)
    assert not (plan.splits.unlabelled or recipe.teaching.members)
    assert abstracts or planned(small_data=True).recipe.train.freeze == 3


def test_narrowing_keeps_each_runs_folder_and_paper_figure():
    whole = {cell.name: cell.folder for cell in load_study("paper2_sizes").cells}
    study = load_study("paper2_sizes", {"corpus": "RCT-200k", "method": "t5", "data.fraction": "1.0,0.05"})
    assert [cell.folder for cell in study.cells] == [whole[cell.name] for cell in study.cells]
    assert [study.paper.scores(cell.place) for cell in study.cells] == [[0.9508], [0.9369]]
    assert not any(cell.departures for cell in study.cells)


def test_several_values_of_any_key_make_an_axis():
    study = load_study("paper1_templates", {"template": "{text}, {label}", "data.shots": "4,8"})
    assert [(cell.recipe.template, cell.recipe.data.shots) for cell in study.cells] == [
        ("{text}, {label}", 4),
        ("{text}, {label}", 8),
    ]


def test_a_backbone_override_replaces_the_axis_and_its_labels():
    study = load_study("paper1_backbones", {"backbone": "mine"})
    assert len(study.cells) == 4
    assert {(cell.place["backbone"].label, cell.recipe.backbone) for cell in study.cells} == {
        ("mine", "mine")
    }
    assert not any(study.paper.scores(cell.place) for cell in study.cells)


def test_a_stand_in_keeps_the_papers_figure_under_its_own_name():
    study = load_study("paper1_backbones", {"backbone.ernie-health-chinese": "mine"})
    cell = study.cells[-1]
    assert (cell.place["backbone"].label, cell.recipe.backbone) == ("mine", "mine")
    assert (study.paper.scores(cell.place), cell.departures) == ([0.861], {"backbone"})


def test_named_levels_never_keep_the_name_of_a_backbone_that_was_replaced(tmp_path):
    (path := tmp_path / "models.yaml").write_text(str({"axes": TWO_MODELS}))
    with pytest.raises(MedclsError, match="backbone differs along the axis model"):
        load_study(path, {"backbone": "mine"})
    assert [cell.name for cell in load_study(path, {"backbone": "mine", "model": "ERNIE"}).cells] == [
        "model=mine"
    ]
    assert [cell.name for cell in load_study(path, {"model.BERT.backbone": "mine"}).cells] == [
        "model=mine",
        "model=ERNIE",
    ]


def test_hsln_stands_under_no_backbone():
    narrow = {"corpus": "RCT-20k", "method": "t5,hsln", "data.fraction": "1", "backbone": "one,two"}
    assert [cell.place["backbone"].label for cell in load_study("paper2_sizes", narrow).cells] == [
        "one",
        "two",
        "none",
    ]


def test_each_data_set_finds_its_own_folder(data_root):
    narrow = {"method": "t1", "data.fraction": "1"}
    study = load_study("paper2_transfer", narrow | {"data.dir": data_root, "data.dir.pubmed_20k_os": "mine"})
    folders = [data_root / "pubmed_20k_rct", Path("mine")]
    assert [cell.recipe.data.dir for cell in study.cells] == folders
    assert [data.dir for data in study.cells[0].tests.values()] == folders
    (cell,) = load_study("paper2_sizes", narrow | {"corpus": "RCT-20k", "data.dir": "mine"}).cells
    assert cell.recipe.data.dir == Path("mine")


@pytest.mark.parametrize(
    ("study", "overrides", "message"),
    [
        ("paper9", {}, "neither a file nor a shipped study"),
        ("paper2_sizes", {"data.dir": "mine"}, "data.dir.pubmed_20k_rct=FOLDER"),
        ("paper2_sizes", {"data.dir.chip_ctc": "mine"}, "this study uses pubmed_200k_rct"),
        ("paper1_loss", {"data.train": "mine.csv"}, "differs along the axis task"),
        ("paper1_loss", {"task": "QIC"}, "Choose from KUAKE-QIC, CHIP-CTC"),
        ("paper1_loss", {"task.QIC.seed": "1"}, "task.LEVEL.KEY=VALUE"),
        ("paper2_backbones", {"method.t5.backbone": "mine"}, "backbone and method both set backbone"),
        ("paper1_loss", {"lr": "1"}, "Did you mean train.lr"),
        ("paper1_loss", {"seed": "1,x"}, "seed is 'x'"),
        ("paper1_loss", {"seed": "1,1"}, "same level twice"),
        ("paper1_loss", {"seed": range(501)}, "2,004 runs"),
    ],
)
def test_a_mistaken_override_is_explained(study, overrides, message):
    with pytest.raises(MedclsError, match=message):
        load_study(study, overrides)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("head: mts", "is not a study"),
        ("axes: {seed: 1}", "An axis is a list"),
        ("axes: {seed: []}", "An axis is a list"),
        ("axes: {seeds: [1]}", "Did you mean seed"),
        ("axes: {backbone: {BERT: {head: mlm}}}", "needs another name"),
        ("axes: {seed: [1]}\nhead: mts", "recipe keys go under settings"),
        ("axes: {seed: [1]}\ncompare: head", "should name an axis"),
        ("axes: {seed: [1]}\ntests: {mine: {}}", "needs data.name"),
        ("axes: {head: [mts, mlm]}\npaper: {scores: [0.5]}", "paper.scores should nest numbers by head"),
    ],
)
def test_a_mistaken_file_is_explained(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(MedclsError, match=message):
        load_study(tmp_path / "bad.yaml")
