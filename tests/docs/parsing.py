"""What can be checked of a command without running it."""

import re
from pathlib import Path

from typer.main import get_command

from medcls.cli import VERBS, app
from medcls.data import DATASETS
from medcls.recipe import load_recipe, parse_overrides
from medcls.study import load_study
from tests.docs.manual import ROOT

PLACEHOLDER = re.compile(r"(^|[=/])\[?[A-Z_]{3,}(\.\.\.)?]?($|[=/:])|\$")  # RECIPE, data.dir=FOLDER, $seed


def medcls_arguments(words):
    """What follows `medcls`, wherever in the command it is; None if it is not there."""
    for index, word in enumerate(words):
        rest = words[index + 1 :]
        if word == "tools/run_recipe.py":
            return ["run", *rest]
        if Path(word).name == "medcls" and rest and (index == 0 or rest[0] in VERBS):
            return rest
    return None


def parse(arguments):
    """The values of a verb's parameters, by medcls' own parser, which refuses an unknown flag."""
    verb, *rest = arguments
    assert verb in VERBS, f"medcls has no verb {verb}"
    command = get_command(app).commands[verb]
    context = command.context_class(command)
    given, extra, _ = command.make_parser(context).parse_args(rest)
    assert not extra, f"medcls {verb} has no use for {extra}"
    return {name: value for name, value in given.items() if isinstance(value, str | tuple | list | bool)}


def resolve(arguments):
    """The recipes that the command would train, which checks their names, keys and values."""
    given = parse(arguments)
    words = [word for word in given.get("overrides", ()) if word.upper() != "KEY=VALUE"]
    overrides = parse_overrides(re.sub(r"\$\{?\w+}?", "1", word) for word in words)  # a shell's variables
    recipes = []
    if name := given.get("recipe"):
        recipes = [load_recipe("own_data" if PLACEHOLDER.search(name) else name, overrides)]
    elif (name := given.get("study")) and not PLACEHOLDER.search(name):
        recipes = [cell.recipe for cell in load_study(name, overrides).cells]
    unknown = {recipe.data.name for recipe in recipes} - {None, *DATASETS}
    assert not unknown, f"no data set {unknown}"
    return recipes


def check_other_program(words):
    """The make targets, extras, scripts, flags and tests that a command names are in the repository."""
    program, *rest = words
    if program == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        for word in rest:
            assert "=" in word or word in targets, f"no target {word}"
    for extras in re.findall(r"\.\[([\w,]+)]", " ".join(rest)):
        for extra in extras.split(","):
            assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text(), f"no extra {extra}"
    for index, word in enumerate(words):
        if re.fullmatch(r"(tools|tests)[/.][\w/.]+", word):
            path = ROOT / (word if "/" in word else word.replace(".", "/"))
            path = path if path.exists() else path.with_suffix(".py")  # a module
            assert path.exists(), f"no {word}"
            if word.startswith("tools"):
                _check_flags(path, words[index + 1 :])


def _check_flags(tool, arguments):
    """Typer derives a flag from the name of its parameter; argparse spells it out."""
    source = "".join(file.read_text("utf-8") for file in (tool.glob("*.py") if tool.is_dir() else [tool]))
    for flag in (word for word in arguments if word.startswith("--")):
        assert re.search(rf'"{flag}"|\b{flag[2:].replace("-", "_")}: ', source), f"{tool.name} has no {flag}"
