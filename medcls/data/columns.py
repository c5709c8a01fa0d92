"""The parts that columns play, the names that they go by, and what their content suggests."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Labels = Literal["required", "optional", "ignored"]
Row = Mapping[str, Any]

# Names as `plain_name` gives them, the preferred first. CNKI writes each name in two languages.
TEXT = ("text", "query", "sentence", "question", "文本", "问题", "句子")
ABSTRACT = ("abstract", "abstractnote", "abstracttext", "ab", "摘要", "summary摘要")
LABEL = ("label", "labels", "标签", "class", "category", "intent", "类别", "分类", "意图")
PMID = ("pmid", "pubmedid", "medlinepmid")
ID = ("id", "abstractid", "recordid", "编号", "序号", *PMID, "(internal)id")
TITLE = ("title", "articletitle", "ti", "标题", "题名", "篇名", "title题名")
DOI = ("doi", "doidoi")
AUTHORS = ("authors", "author", "authornames", "au", "作者", "author作者")
YEAR = ("year", "publicationyear", "publishedyear", "py", "年", "年份", "year年", "pubtime发表时间")

WORD = re.compile(r"[\u3400-\u9fff]|(?<![a-z\d])[^\W\d_\u3400-\u9fff]{2,}(?![a-z\d])", re.IGNORECASE)
YEAR_IN_DATE = re.compile(r"(?<!\d)(?:1[6-9]|20)\d\d")
UNNAMED = re.compile(r"column \d+")  # what stands in for a name that the header does not give
FEW_ROWS = 20  # in a file this short, labels need not repeat
PROSE_WORDS = 5  # a column of distinct values this long could be the text, however long another is


@dataclass(frozen=True)
class Columns:
    """The column that plays each part."""

    texts: Mapping[str, str | None]  # each text's name, and the column that holds it if the file has one
    label: str | None = None
    id: str | None = None
    group: str | None = None
    title: str | None = None
    pmid: str | None = None
    doi: str | None = None
    sentence_label: str | None = "label"  # its key, where each sentence is a JSON object
    predicted: Sequence[str] = ()  # the labels that medcls wrote, which are passed over

    @cached_property
    def text(self) -> str:
        """The column of the only text, or of the last."""
        return [column for column in self.texts.values() if column][-1]

    def __str__(self) -> str:
        parts = {"text": " + ".join(repr(column) for column in self.texts.values() if column)}
        for part in ("label", "id", "group", "title", "pmid", "doi"):
            if (column := getattr(self, part)) and column not in self.texts.values():
                parts[part] = repr(column)
        return ", ".join(f"{part} = {column}" for part, column in parts.items())


def plain_name(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name)).casefold()


def find(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The name that matches the earliest of `wanted`, whatever its case and spacing."""
    by_plain = {plain_name(name): name for name in reversed(list(names))}
    return next((by_plain[key] for key in map(plain_name, wanted) if key in by_plain), None)


def count_words(text: str) -> int:
    """Words and Han characters; numbers, dates and codes count for nothing."""
    return len(WORD.findall(text[:1000]))


def column_values(rows: Sequence[Row], columns: Iterable[str]) -> dict[str, list[str]]:
    """The filled cells of each column, as text. One pass, since each JSON record may bring its own keys."""
    values: dict[str, list[str]] = {column: [] for column in columns}
    for row in rows if values else ():
        for column, cell in row.items():
            if column in values and cell is not None and (value := str(cell).strip().casefold()):
                values[column].append(value)
    return values


def repeats(values: Sequence[str]) -> bool:
    return len(set(values)) < 0.85 * len(values)


def is_prose(values: Sequence[str]) -> bool:
    return not repeats(values) and sum(map(count_words, set(values))) >= PROSE_WORDS * len(values)


def is_category(values: Sequence[str]) -> bool:
    """A few short values over and over."""
    distinct = set(values)
    return len(distinct) <= min(FEW_ROWS, len(values) / 3) and max(map(count_words, distinct)) <= PROSE_WORDS
