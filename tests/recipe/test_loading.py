from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medcls import MedclsError
from medcls.recipe import dump_recipe, load_recipe, make_recipe, parse_overrides, shipped_recipes
from medcls.recipe.loading import KEYS
from medcls.recipe.yaml_text import parse_yaml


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
        ("data.train=~nouser/x.csv", "names no user's home"),
        ("teacher=~nouser/x", "names no user's home"),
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
        (b"extends: ~nouser/x", "names no user's home"),
        (b"extends: " + b"a" * 300, "neither a file"),
        (b"train:\n\tlr: 1", "line 2.*not tabs"),
        ("seed: 1\nhead:\xa0mlm\nlayers: 2".encode(), "non-breaking"),
        ("head：mlm\nlayers: 2".encode(), "not `：`"),
        (b'data:\n  train: "C:\\data.csv"', "line 2.*single quotes"),
        (b"seed: !!int x", "tag"),
        (b"label_words: x\nlabel_words.a: y", "`label: word` lines"),
        (b"seed: &a [*a]", "over the limit of 1,000,000 characters"),
        pytest.param(b"seed: " + b"[" * 100_000, "over the limit of 30 levels", id="deep"),
        pytest.param(b"# " * 600_000, "over the limit of 1,000,000 characters", id="long"),
        (b"- seed", "not a recipe"),
        (b"seed: !!python/object/apply:os.getpid []", "line 1"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(MedclsError, match=message):
        load_recipe(tmp_path / "mine.yaml")


def test_a_recipe_saved_on_windows_may_use_aliases(tmp_path):
    text = "\ufefflabel_words:\r\n  A: &words [头, 痛]\r\n  B: *words\r\n"
    (tmp_path / "mine.yaml").write_bytes(text.encode())
    assert load_recipe(tmp_path / "mine.yaml").label_words == {"A": ["头", "痛"], "B": ["头", "痛"]}


PIECES = [*"[]{},:&*!?|'\"\\~ \n-.a1\0\udc80", ": ", "null", "&a ", "*a", "{text}", "{label}", "\\U99999999"]
PIECES += [f"!!{tag} " for tag in ("int", "bool", "float", "set", "merge", "binary", "timestamp", "omap")]
values = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
keys = st.sampled_from([*KEYS, "label_words", "label_words.a", "extends"]) | values


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(keys, values), max_size=2), st.booleans())
def test_noise_gives_a_recipe_that_can_be_written_or_a_message(pairs, as_file):
    with suppress(MedclsError):
        if as_file:
            layer = parse_yaml("".join(f"{key}: {value}\n" for key, value in pairs), "mine.yaml")
        else:
            layer = parse_overrides(map("=".join, pairs))
        if isinstance(layer, dict):
            assert "seed" in parse_yaml(dump_recipe(make_recipe(layer)), "copy")
