import json
from pathlib import Path
from statistics import fmean, stdev

import pytest
from lxml import html
from scipy import stats

import medcls
from medcls.runs import running
from medcls.study import load_study, run_study


@pytest.fixture
def trained(monkeypatch):
    """The seeds that were trained. Setting `stop_at` interrupts that one, as Ctrl-C would."""

    class Seeds(list):
        stop_at = None

    def fit(plan, *arguments, **options):
        if plan.recipe.seed == seeds.stop_at:
            raise KeyboardInterrupt
        seeds.append(plan.recipe.seed)
        return real(plan, *arguments, **options)

    seeds, real = Seeds(), running.fit
    monkeypatch.setattr(running, "fit", fit)
    return seeds


def test_a_stopped_study_resumes_and_keeps_models_only_when_asked(write_study, trained, tmp_path):
    study = load_study(write_study(axes={"seed": [1, 2]}))
    trained.stop_at = 2
    with pytest.raises(KeyboardInterrupt):
        run_study(study)
    trained.stop_at = None
    run_study(study, keep_models=True)
    assert len(run_study(study).results) == 2 and trained == [1, 2]
    assert [any((cell.folder / "model").iterdir()) for cell in study.cells] == [False, True]

    changed = run_study(load_study(tmp_path / "mine.yaml", {"train.lr": 0.1, "seed": 1}))
    assert "holds a different run" in changed.failures["seed=1"] and trained == [1, 2]


def test_a_failed_run_is_named_and_the_rest_are_reported(cli, write_study, read_table, tmp_path):
    hostile = "=1|<script>$甲$"
    code, out, err = cli("study", write_study(axes={"size": {"deep": {"layers": 9}, hostile: {}}}))
    assert code == 2 and "1 of 2 runs failed" in err and "size=deep: layers is 9" in err
    assert r"=1\|\<script\>\$甲\$" in out
    assert [row["size"] for row in read_table("runs")] == [f"'{hostile}"]
    page = html.parse(tmp_path / "out" / "report.html")
    assert not page.xpath("//script") and page.xpath("//figcaption//span/text()") == [hostile]
    assert "size=deep failed" in page.xpath("string(//*[@class='notes'])")


def test_the_tables_hold_the_statistics_of_the_runs(write_study, read_table, tmp_path):
    paper = {"scores": {"linear": [0.5, 0.6, 0.7], "mts": [0.6, 0.8, 1.0]}}
    axes = {"head": ["linear", "mts"], "seed": [1, 2, 3]}
    study = load_study(write_study(axes=axes, compare="head", metric="ece", paper=paper))
    run_study(study)
    scores = [json.loads((cell.folder / "metrics.json").read_bytes())["ece"] for cell in study.cells]
    linear, mts = scores[:3], scores[3:]

    mean = read_table("means")[1]
    assert [float(mean[key]) for key in ("mean", "sd", "paper")] == pytest.approx(
        [fmean(mts), stdev(mts), 0.8]
    )
    (row,), test = read_table("comparisons"), stats.ttest_rel(mts, linear)
    ours = [float(row[key]) for key in ("95% from", "95% to", "p, two-sided")]
    assert ours == pytest.approx([*test.confidence_interval(), test.pvalue], rel=1e-3)
    assert row["Paper's p, greater"] == "0.03709‡"
    assert float(read_table("normality")[0]["linear"]) == pytest.approx(
        stats.shapiro(linear).pvalue, rel=1e-3
    )
    assert [row["Count"] for row in read_table("labels")[:6]] == ["32"] * 3 + ["8"] * 3
    assert f"{fmean(mts):.4f} ± {stdev(mts):.4f}" in (tmp_path / "out" / "report.md").read_text("utf-8")


def test_one_model_is_scored_on_several_test_sets(write_study, trained, table, tmp_path):
    tests = {}
    for count in (6, 9):
        (tmp_path / f"{count}.csv").write_bytes(b"".join(table.read_bytes().splitlines(True)[: count + 1]))
        tests[f"first {count}"] = {"data.test": str(tmp_path / f"{count}.csv"), "data.keep_seen": True}
    path = write_study(axes={"seed": [1]}, tests=tests)
    run_study(load_study(path, {"test": "first 6"}), keep_models=True)
    assert [result.metrics["count"] for result in run_study(load_study(path)).results] == [6, 9]
    assert trained == [1]

    other = load_study(path, {"out": tmp_path / "other", "test": "first 6"})
    run_study(other)
    (tmp_path / "6.csv").write_bytes(table.read_bytes())
    assert "model was not kept" in run_study(other).failures["seed=1"]


def test_a_folder_with_other_things_in_it_is_left_alone(cli, write_study, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.md").write_text("mine")
    code, _, err = cli("study", write_study(axes={"seed": [1]}))
    assert code == 2 and "is in use" in err and (tmp_path / "out" / "report.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("size", "overrides", "marks"), [(12, {}, ""), (12, {"train.lr": 0.1}, "§"), (13, {}, "‡")]
)
def test_the_papers_figure_is_marked_only_when_something_differs(
    write_study, data_root, size, overrides, marks
):
    axes = {"task": {"QIC": {"data.name": "kuake_qic", "data.train": None, "data.holdout": None}}}
    path = write_study(axes=axes, paper={"test_sizes": {"kuake_qic": size}, "scores": [0.5]})
    assert f"| 0.5000{marks} |" in run_study(load_study(path, {"data.dir": data_root, **overrides})).summary


def test_a_model_without_a_backbone_is_compared_with_each_backbone(
    write_study, checkpoint, read_table, tmp_path
):
    abstracts = Path(medcls.__file__).parent / "samples" / "abstracts_train.txt"
    backbones = [checkpoint("bert", layers=1), checkpoint("bert")]
    axes = {"backbone": backbones, "head": ["hsln", "linear"]}
    overrides = {"data.train": abstracts, "hsln.width": 8, "train.max_steps": 1}
    outcome = run_study(load_study(write_study(axes=axes, compare="head"), overrides))
    hsln, *others = (result.score for result in outcome.results)
    assert [(row["backbone"], float(row["Difference"])) for row in read_table("comparisons")] == [
        (backbone, pytest.approx(score - hsln)) for backbone, score in zip(backbones, others, strict=True)
    ]


def test_a_model_stays_kept_although_a_test_file_was_broken(write_study, table, tmp_path):
    (test := tmp_path / "test.csv").write_text("text,label\n头痛,口腔\n", encoding="utf-8")
    study = load_study(write_study(axes={"seed": [1]}, tests={"new": {"data.test": str(test)}}))
    assert run_study(study, keep_models=True).failures
    test.write_bytes(table.read_bytes())
    assert run_study(study).results and any((study.cells[0].folder / "model").iterdir())


def test_a_run_that_learns_from_the_unsampled_rest_is_scored_on_other_tests(write_study, table):
    study = write_study(axes={"seed": [1]}, tests={"clinic": {"data.test": str(table)}})
    settings = {"data.shots": 4, "data.unlabelled": "rest", "teaching.members": 1}
    results = run_study(load_study(study, settings))
    assert not results.failures and len(results.results) == 1
