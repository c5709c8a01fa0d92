"""A paper's authors and year, from the columns that its reader kept."""

import re
from functools import lru_cache
from typing import Any

from medcls.data.columns import AUTHORS, YEAR, YEAR_IN_DATE, Row, find
from medcls.data.records import clean_text
from medcls.data.sheet_rows import hidden_columns

AUTHORS_SHOWN = 3


def byline(row: Row) -> str:
    """`Doe J; Roe RA; Poe E et al. (2019)`, or as much of it as `row` has."""
    hidden = hidden_columns(row)  # as for blind screening
    columns = _columns(tuple(name for name in row if name not in hidden))
    authors, date = (row[column] if column else None for column in columns)
    year = YEAR_IN_DATE.search(str(date))
    return f"{_shortened(authors)} {f'({year[0]})' if year else ''}".strip()


@lru_cache(maxsize=8)  # a table's rows all have the same names
def _columns(names: tuple[str, ...]) -> tuple[str | None, str | None]:
    return find(names, AUTHORS), find(names, YEAR)


def _shortened(authors: Any) -> str:
    if isinstance(authors, str):
        # A comma parts `Doe J, Roe RA`, but not a name from its initials, as in `Doe, J.`
        by_commas = authors.count(",") >= AUTHORS_SHOWN and not re.search("[;；]", authors)
        authors = re.split(r",(?!\s*(?:\w\b[-. ]*)+(?:,|$))" if by_commas else "[;；]", authors)
    listed = authors if isinstance(authors, list) else []
    names = [name for author in listed if isinstance(author, str) and (name := clean_text(author))]
    return "; ".join(names[:AUTHORS_SHOWN]) + " et al." * (len(names) > AUTHORS_SHOWN)
