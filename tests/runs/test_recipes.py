"""Every shipped recipe, end to end on tiny checkpoints and tiny files in its data set's own layout."""

import json
import random

import pytest

import medcls
from medcls.data import DATASETS
from medcls.recipe import load_recipe, shipped_recipes

ROLES = {
    "BACKGROUND": "b b b",
    "OBJECTIVE": "o o o",
    "METHODS": "m m m",
    "RESULTS": "r r r",
    "CONCLUSIONS": "c c c",
}


def write_cblue(folder, task, recipe, queries):
    names = dict(
        zip(
            sorted(set(queries[1])),
            [*(recipe.label_words if task == "CHIP-CTC" else ()), *sorted(set(queries[1]))],
            strict=False,
        )
    )
    key = "query" if task == "KUAKE-QIC" else "text"
    rows = [
        {"id": f"s{n}", key: text, "label": names[label]}
        for n, (text, label) in enumerate(zip(*queries, strict=True))
    ]
    unlabelled = [{"id": row["id"], key: row[key]} for row in rows[:5]]
    for split, part in (("train", rows[:90]), ("dev", rows[90:]), ("test", unlabelled)):
        (folder / f"{task}_{split}.json").write_text(json.dumps(part))


def write_abstracts(folder):
    draw = random.Random(0)
    for split, count in (("train", 40), ("dev", 5), ("test", 10)):
        lines = []
        for number in range(count):
            roles = [role for role in ROLES for _ in range(draw.choices([0, 1, 2], [1, 8, 2])[0])] or [
                "RESULTS"
            ]
            lines += [f"###{split}{number}", *(f"{role}\t{ROLES[role]} ." for role in roles), ""]
        (folder / f"{split}.txt").write_text("\n".join(lines))


@pytest.mark.parametrize("name", sorted(set(shipped_recipes()) - {"own_data"}))
def test_the_recipe_runs_and_learns(name, checkpoint, queries, tmp_path):
    recipe = load_recipe(name)
    dataset = DATASETS[recipe.data.name]
    settings = {"out": tmp_path / "run", "train.lr": 3e-3, "train.batch_size": 8, "train.max_steps": 150}
    settings |= {"train.patience": None, "data.fraction": None, "layers": None}
    if recipe.head == "hsln":
        settings |= {"hsln.width": 16, "train.lr": 0.01, "train.max_steps": 60}
    else:
        settings["backbone"] = checkpoint("bert" if recipe.head == "mlm" else "ernie_health")
        settings["train.freeze"] = recipe.train.freeze and 1
    if recipe.label_shares:
        settings |= {"label_shares": {"治疗方案": 0.33}, "label_phrases": {"治疗方案": "吃药"}}
        settings["label_words"] = None
    if task := dataset.cblue_task:
        write_cblue(tmp_path, task, recipe, queries)
    elif not dataset.shipped:
        write_abstracts(tmp_path)
    if recipe.teacher:
        teaching = {
            "head": "tfidf",
            "data.name": recipe.data.name,
            "data.dir": tmp_path,
            "out": tmp_path / "t",
        }
        medcls.run("own_data", teaching)
        settings["teacher"] = tmp_path / "t"
    metrics = medcls.run(name, settings | ({} if dataset.shipped else {"data.dir": tmp_path}))

    losses = json.loads((tmp_path / "run" / "history.json").read_text())["losses"]
    assert recipe.head == "ngrams" or sum(losses[-10:]) < sum(losses[:10]) / 2  # it takes no steps
    assert metrics["split"] == "test"
    assert dataset.shipped or metrics["accuracy"] > 0.8  # an untrained tiny encoder cannot read real prose
    if task:
        submitted = json.loads((tmp_path / "run" / f"{task}_test.json").read_bytes())
        assert [row["id"] for row in submitted] == [f"s{number}" for number in range(5)]
        assert {row["label"] for row in submitted} <= set(metrics["per_class"])
