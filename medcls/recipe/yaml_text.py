"""YAML as recipes need it: scalars left as typed, bounded in size, and mistakes explained."""

import re
from typing import Any

import yaml

from medcls.errors import MedclsError

MAX_YAML = 1_000_000  # characters, also with every alias written out
MAX_DEPTH = 30
# What people type that YAML reads otherwise than they mean, found in the lines around the fault.
HINTS = {
    r"(?m)^ *\t|:\t": "Use spaces, not tabs.",
    "[\xa0\u3000]": "Replace the non-breaking or full-width space with an ordinary one.",
    r"(?m)^ *[\w.]+：": "Write the colon after a key as `: `, not `：`.",
    r': "[^"]*\\': "Put a path with backslashes in 'single quotes'.",
    "{": "A value that starts with { needs quotes.",
}


class _AsTyped(yaml.SafeLoader):
    """Leaves scalars as text for the schema to read, so that the labels 01, NO and 1.0 stay what they are."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:  # YAML would keep the last, and drop the first in silence
                raise MedclsError(f"line {key.start_mark.line + 1}: {key.value} stands twice. Merge the two.")
            seen.add(key.value)
        return mapping


def parse_yaml(source: str | bytes, name: str) -> Any:
    try:
        _check_limits(source)
        return yaml.load(source, _AsTyped)
    except MedclsError as error:
        raise MedclsError(f"{name}, {error}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise MedclsError(f"{name}, line {line}: {error.problem}. {_hint(source, line)}") from None
    except yaml.YAMLError:
        raise MedclsError(
            f"{name} is not UTF-8 text, or holds a control character: save it as UTF-8."
        ) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):  # PyYAML lets these through
        raise MedclsError(f"{name} has a `!!` tag or a `\\` escape that does not fit its value.") from None


def _check_limits(source: str | bytes) -> None:
    """Measure the document as if its aliases were written out, before any of it is built."""
    too_long = f"over the limit of {MAX_YAML:,} characters, counting what aliases stand for. Shorten it."
    if len(source) > MAX_YAML:
        raise MedclsError(f"as a whole: {too_long}")
    size = 0
    sizes: dict[str | None, int] = {}
    open_: list[tuple[str | None, int]] = []  # each unfinished list or mapping: its anchor and its start
    for event in yaml.parse(source, _AsTyped):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            sizes[event.anchor] = MAX_YAML + 1  # an alias to it from inside would never end
            open_.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_.pop()
            sizes[anchor] = size - start
        line = event.start_mark.line + 1 if event.start_mark else 1
        if size > MAX_YAML:
            raise MedclsError(f"line {line}: {too_long}")
        if len(open_) > MAX_DEPTH:
            raise MedclsError(f"line {line}: nested over the limit of {MAX_DEPTH} levels. Flatten it.")


def _hint(source: str | bytes, line: int) -> str:
    text = source if isinstance(source, str) else source.decode(errors="replace")
    near = "\n".join(text.splitlines()[max(0, line - 2) : line])
    return next((hint for sign, hint in HINTS.items() if re.search(sign, near)), "Correct it there.")
