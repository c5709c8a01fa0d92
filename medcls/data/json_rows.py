"""JSON Lines, and JSON arrays such as CBLUE's."""

import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import Any, TextIO

from medcls.data.columns import Row
from medcls.data.streams import MAX_RECORD, read_lines, too_long
from medcls.errors import MedclsError

MAX_ARRAY = 200_000_000  # characters; an array is parsed whole, where JSON Lines is streamed
MAX_DEPTH = 100
PIECE = 1_000_000


def json_rows(text: TextIO, name: str) -> Iterator[tuple[str, Row]]:
    """Each record with its origin. The content, not the suffix, tells lines from an array."""
    number, first = 1, text.readline(MAX_RECORD + 1)
    while first.isspace():
        number, first = number + 1, text.readline(MAX_RECORD + 1)
    if not first:
        return
    if _is_one_record(first):
        for offset, line in enumerate(chain([first], read_lines(text, name))):
            if line.strip():
                origin = f"{name}, line {number + offset}"
                yield origin, _as_row(_parse(line.rstrip(), name, number + offset), origin)
        return
    pieces = iter(partial(text.read, PIECE), "")  # one large read would reserve all its memory
    whole = "".join([first, *islice(pieces, MAX_ARRAY // PIECE + 1)])
    if len(whole) > MAX_ARRAY:
        raise MedclsError(f"{name} is over the limit of {MAX_ARRAY:,} characters for JSON. Use JSON Lines.")
    for count, record in enumerate(_records(_parse(whole, name, number)), 1):
        origin = f"{name}, record {count}"
        yield origin, _as_row(record, origin)


def _is_one_record(line: str) -> bool:
    try:
        value = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        return False
    return _records(value) == [value]


def _records(value: Any) -> list[Any]:
    """The records of an array, of a wrapper such as {"data": [...]}, or the one record that `value` is."""
    if isinstance(value, list):
        return value
    if isinstance(value, dict):
        for key in ("data", "records", "items", "rows", "results", "examples"):
            inner = value.get(key)
            if "text" not in value and inner and isinstance(inner, list) and isinstance(inner[0], dict):
                return inner
    return [value]


def _parse(text: str, name: str, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise MedclsError(f"{name}, {place}: not valid JSON ({error.msg}). Correct it there.") from None
    except (ValueError, RecursionError):
        raise MedclsError(f"{name}, line {line}: JSON nested too deeply, or an endless number.") from None


def _as_row(record: Any, origin: str) -> Row:
    if record is None or isinstance(record, str):
        record = {"text": record}
    if not isinstance(record, dict):
        raise MedclsError(f'{origin}: a record must be an object, such as {{"text": "..."}}, or a string.')
    level = list(record.values())
    for _ in range(MAX_DEPTH):
        inner: list[Any] = []
        for value in level:
            if isinstance(value, str):
                if len(value) > MAX_RECORD:
                    raise too_long(origin)
            elif isinstance(value, list | dict):
                inner += value.values() if isinstance(value, dict) else value
        if not (level := inner):
            return record
    raise MedclsError(f"{origin}: JSON nested too deeply, over the limit of {MAX_DEPTH} levels. Flatten it.")
