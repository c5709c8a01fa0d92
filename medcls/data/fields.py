"""Several texts a record: which go together, and how they meet the names that a model was trained with."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from medcls.data.columns import ABSTRACT, TEXT, TITLE, find, plain_name
from medcls.data.document import Document, join_fields
from medcls.errors import MedclsError

NUMBERED = re.compile(rf"({'|'.join(TEXT)}|sent|q|s|问句|语句)(\d|[a-d]|pair|[一二]|)")
PAIRS = (("premise", "hypothesis"), ("claim", "evidence"), ("前提", "假设"))


def fit_fields(document: Document, names: Sequence[str], *, by_position: bool = False) -> Document:
    """`document` with exactly the fields `names`, in that order; for fewer than two names, with none.

    Its own fields are matched as in `match_fields`. A document without fields has its text and its title.
    """
    if len(names) < 2:
        return replace(document, fields={}) if document.fields else document
    if tuple(document.fields) == tuple(names):
        return document
    given = document.fields or {"title": document.title, "": " ".join(document.segments)}
    matched = match_fields(names, list(given), by_position=by_position and bool(document.fields))
    if (missing := missing_fields(matched)) and (document.fields or document.segments):
        has = f"has {_listed(given)}" if document.fields else "is one text"
        raise MedclsError(
            f"{document.origin or f'Record {document.id}'} {has}, but the model reads {_listed(names)}. "
            f"Give {_listed(missing)} too, each text under its name."
        )
    fields = {name: "" if key is None else given[key] for name, key in matched.items()}
    return replace(document, fields=fields, segments=join_fields(fields))


def match_fields(names: Sequence[str], given: Sequence[str], *, by_position: bool) -> dict[str, str | None]:
    """Which of `given` stands for each of `names`: the same name, or another for a title or an abstract.

    Titles aside, a lone text stands for a lone name. With `by_position`, all the rest pair up in order.
    """
    matched = {name: name if name in given else find(given, [name]) for name in names}
    for name in names:
        if matched[name] is None:
            spare = [key for key in given if key not in matched.values()]
            matched[name] = find(spare, next((kind for kind in (TITLE, ABSTRACT) if find([name], kind)), ()))
    wanting = [name for name in names if matched[name] is None]
    spare = [key for key in given if key not in matched.values()]
    if not (by_position and len(wanting) == len(spare)):
        wanting, spare = without_titles(wanting), without_titles(spare)
    is_lone = len(without_titles(names)) == len(without_titles(given)) == 1
    if len(wanting) == len(spare) and (by_position or is_lone):
        matched |= dict(zip(wanting, spare, strict=True))
    return matched


def missing_fields(matched: dict[str, str | None]) -> list[str]:
    """A record can do without its title, and without nothing else."""
    return without_titles(name for name, key in matched.items() if key is None)


def without_titles(names: Iterable[str]) -> list[str]:
    return [name for name in names if not find([name], TITLE)]


def evident_sets(columns: Sequence[str]) -> list[list[str]]:
    """Columns whose names say that they go together, such as `question1` and `question2`."""
    by_stem: dict[str, list[tuple[str, str]]] = {}
    for column in columns:
        if found := NUMBERED.fullmatch(plain_name(column)):
            by_stem.setdefault(found[1], []).append((found[2], column))
    sets = [[column for _, column in sorted(members)] for members in by_stem.values()]
    sets += [[member for name in pair if (member := find(columns, [name]))] for pair in PAIRS]
    return [members for members in sets if len(members) > 1]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))
