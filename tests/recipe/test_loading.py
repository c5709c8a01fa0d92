from pathlib import Path

import pytest

from medcls import MedclsError
from medcls.recipe import dump_recipe, load_recipe, parse_overrides, shipped_recipes
from medcls.recipe.loading import KEYS, SECTIONS


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epoch=3", "Did you mean train.epochs?"),
        ("lr=1e-4", "Did you mean train.lr?"),
        ("backbon=x", "Did you mean backbone?"),
        ("data=my.csv", "holds keys"),
        ("train.lr=fast", "train.lr is 'fast'"),
        ("train.epochs=0", "greater than 0"),
        ("head=mtl", "'mts'"),
        ("template={text}", "no slot"),
        ("template={text}{label}{age}", "unknown field {age}"),
        ("seed", "key=value"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(override, message):
    with pytest.raises(MedclsError) as error:
        load_recipe("kuake_qic_mts", parse_overrides([override]))
    assert message in str(error.value)


def test_overrides_are_text_unless_they_are_collections():
    arguments = ["template={label}: {text}", "label_words={01: 头, NO: [否, 不]}", "label_words.1.0=[甲, 乙]"]
    recipe = load_recipe("kuake_qic_mlm", parse_overrides([*arguments, "data.sheet=2024", "max_length=null"]))
    assert recipe.label_words == {"01": ["头"], "NO": ["否", "不"], "1.0": ["甲", "乙"]}
    assert (recipe.template, recipe.data.sheet, recipe.max_length) == ("{label}: {text}", "2024", None)
    assert (recipe.head, recipe.train.lr, recipe.out) == ("mlm", 6e-5, Path("runs/kuake_qic_mlm"))


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_shipped_recipe_opens_with_its_command_and_survives_being_written(name, tmp_path):
    assert shipped_recipes()[name].read_text(encoding="utf-8").startswith(f"# medcls run {name}")
    (tmp_path / "copy.yaml").write_text(dump_recipe(load_recipe(name)), encoding="utf-8")
    assert load_recipe(tmp_path / "copy.yaml") == load_recipe(name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\ntemplate: {text}是{label}".encode(), "line 2.*needs quotes"),
        ("template: 的意图是".encode("gbk"), "UTF-8"),
        (b"extends: mine.yaml", "extends itself"),
        (b"extends: kuake_qic_mst", "Did you mean kuake_qic_m"),
        (b"train:\n  lr: 1\ntrain:\n  epochs: 2", "line 3: train stands twice"),
        (b"- seed", "not a recipe"),
        (b"seed: !!python/object/apply:os.getpid []", "line 1"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(MedclsError, match=message):
        load_recipe(tmp_path / "mine.yaml")


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
    assert [key for key in KEYS if key not in SECTIONS and f"`{key}`" not in manual] == []
