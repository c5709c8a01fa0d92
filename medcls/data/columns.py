"""Which column holds the text, the label and the rest: by option, then by name, then by content."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from medcls.data.options import ReadOptions, option
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

Labels = Literal["required", "optional", "ignored"]
Row = Mapping[str, Any]

# Names as `plain_name` gives them, the preferred first.
TEXT = ("text", "query", "sentence", "question", "文本", "问题", "句子")
ABSTRACT = ("abstract", "abstractnote", "abstracttext", "ab", "摘要")
LABEL = ("label", "labels", "标签", "class", "category", "intent", "类别", "分类", "意图")
PMID = ("pmid", "pubmedid", "medlinepmid")
ID = ("id", "abstractid", "recordid", "编号", "序号", *PMID)
TITLE = ("title", "articletitle", "ti", "标题", "题名")
DOI = ("doi",)

WORD = re.compile(r"[\u3400-\u9fff]|(?<![a-z\d])[^\W\d_\u3400-\u9fff]{2,}(?![a-z\d])", re.IGNORECASE)
DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{4}")
UNNAMED = re.compile(r"column \d+")  # what stands in for a name that the header does not give
FEW_ROWS = 20  # in a file this short, labels need not repeat
PROSE_WORDS = 5  # a column of distinct values this long could be the text, however long another is


@dataclass(frozen=True)
class Columns:
    """The column that plays each part."""

    text: str
    label: str | None
    id: str | None
    title: str | None
    pmid: str | None
    doi: str | None


def plain_name(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).casefold()


def find(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The name that matches the earliest of `wanted`, whatever its case and spacing."""
    by_plain = {plain_name(name): name for name in reversed(list(names))}
    return next((by_plain[key] for key in map(plain_name, wanted) if key in by_plain), None)


def choose_columns(
    rows: Sequence[Row], name: str, options: ReadOptions, *, abstracts: bool, labels: Labels
) -> Columns:
    """Choose from a sample of `rows`; where the content leaves doubt, ask rather than guess."""
    names = list(dict.fromkeys(column for row in rows for column in row))

    def refuse(problem: str, field: str) -> MedclsError:
        listed = ", ".join(repr(column[:40]) for column in names[:30])
        return MedclsError(f"{name}: {problem}. Its columns are {listed}; choose one with {option(field)}.")

    def named(field: str, known: Iterable[str], *taken: str | None) -> str | None:
        asked = getattr(options, field)
        if asked is None:
            familiar = [options.familiar[field]] if field in options.familiar else []
            return find((column for column in names if column not in taken), [*familiar, *known])
        if column := (asked if asked in names else find(names, [asked])):
            return column
        raise refuse(f"there is no column {asked!r}", field)

    def others(*taken: str | None) -> dict[str, list[str]]:
        return _values(rows, [column for column in names if column not in taken])

    known_text = (*ABSTRACT, *TEXT) if abstracts else (*TEXT, *ABSTRACT)
    text = named("text_column", ("sentences", *known_text), options.label_column)
    id_ = named("id_column", ID, text, options.label_column)
    label = find(names, LABEL) if labels == "ignored" else named("label_column", LABEL, text)
    text_is_sure = True
    if text is None:
        candidates = others(id_, label, options.familiar.get("label_column"))
        text = _evident_text(candidates)
        if text is None or (labels == "ignored" and len(names) > 1 and _is_category(candidates[text])):
            raise refuse("cannot tell which column holds the text", "text_column")
        if empty := _empty_rival(candidates, text):
            raise refuse(f"the text could be {text!r}, or {empty!r}, which is empty", "text_column")
        text_is_sure = _is_prose(candidates[text])  # else, where nothing repeats, it may be the label
        log.info("%s: taking the text from column %r", name, text)
    # A reference manager's export has columns that repeat, such as the year, and none is a label.
    infer = labels == "required" or not find([text], ABSTRACT)
    need_not_repeat = labels == "required" and text_is_sure
    if labels == "ignored" or label == text:
        label = None
    elif label is None and infer and (label := _evident_label(others(id_, text), need_not_repeat)):
        log.info("%s: taking the labels from column %r", name, label)
    if label is None and labels == "required" and text != "sentences":  # sentences can carry their own
        raise refuse("cannot tell which column holds the labels", "label_column")
    return Columns(text, label, id_, find(names, TITLE), find(names, PMID), find(names, DOI))


def count_words(text: str) -> int:
    """Words and Han characters; numbers, dates and codes count for nothing."""
    return len(WORD.findall(text[:1000]))


def _values(rows: Sequence[Row], columns: Iterable[str]) -> dict[str, list[str]]:
    """In one pass, since each JSON record may bring keys of its own."""
    values: dict[str, list[str]] = {column: [] for column in columns}
    for row in rows:
        for column, cell in row.items():
            if column in values and cell is not None and (value := str(cell).strip().casefold()):
                values[column].append(value)
    return values


def _is_prose(values: Sequence[str]) -> bool:
    return not _repeats(values) and sum(map(count_words, set(values))) >= PROSE_WORDS * len(values)


def _is_category(values: Sequence[str]) -> bool:
    """A few short values over and over, as in a file that has lost its text column."""
    distinct = set(values)
    return len(distinct) <= min(FEW_ROWS, len(values) / 3) and max(map(count_words, distinct)) <= PROSE_WORDS


def _empty_rival(columns: Mapping[str, list[str]], text: str) -> str | None:
    """A named column with nothing in it. To the right of real prose it is a place for notes or labels."""
    names = list(columns)
    rivals = names[: names.index(text)] if _is_prose(columns[text]) else names
    return next((name for name in rivals if not columns[name] and not UNNAMED.fullmatch(name)), None)


def _evident_text(columns: Mapping[str, list[str]]) -> str | None:
    """The column with far more to read than any other, counting a repeated value once."""
    words = {column: sum(map(count_words, set(values))) for column, values in columns.items()}
    ranked = sorted((column for column in words if words[column]), key=words.__getitem__, reverse=True)
    for rival in ranked[1:]:
        if _is_prose(columns[rival]) or 2 * words[rival] > words[ranked[0]]:
            return None
    return ranked[0] if ranked else None


def _evident_label(columns: Mapping[str, list[str]], need_not_repeat: bool) -> str | None:
    """The only column whose values repeat, dates aside. A constant one counts only when it is alone."""
    repeating = [name for name, values in columns.items() if _repeats(values) and not DATE.match(values[0])]
    candidates = [name for name in repeating if len(set(columns[name])) > 1] or repeating
    if need_not_repeat and len(columns) == 1 and not candidates:
        candidates = [name for name, values in columns.items() if 0 < len(values) <= FEW_ROWS]
    return candidates[0] if len(candidates) == 1 else None


def _repeats(values: Sequence[str]) -> bool:
    return len(set(values)) < 0.85 * len(values)
