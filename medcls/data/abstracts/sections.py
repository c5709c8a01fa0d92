"""An abstract as sentences, each under its authors' heading."""

from collections.abc import Iterable, Iterator

from medcls.data.abstracts.headings import find_headings
from medcls.data.abstracts.markup import markup_sections, without_markup
from medcls.data.abstracts.notices import without_notices
from medcls.data.abstracts.sentences import split_sentences

Split = tuple[tuple[str, ...], tuple[str, ...]]


def clean_abstract(text: str) -> str:
    """An abstract as one text, without markup or publishers' notices. Text that has neither is unchanged."""
    return without_notices(without_markup(text))


def split_abstract(text: str) -> Split:
    """The sentences, and the heading over each: "" before the first heading, and () if there is none."""
    return split_sections([("", text)])


def split_sections(sections: Iterable[tuple[str, str]]) -> Split:
    """The same for (heading, text) pairs, whose text may hold further headings."""
    sentences: list[str] = []
    headings: list[str] = []
    for heading, text in _cleaned(sections):
        start = 0
        for next_heading, end, next_start in (*find_headings(text), ("", len(text), 0)):
            found = split_sentences(text[start:end])
            sentences += found
            headings += ["" if heading == "UNLABELLED" else heading] * len(found)  # NLM's word for none
            heading, start = next_heading, next_start
    return tuple(sentences), tuple(headings) if any(headings) else ()


def _cleaned(sections: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for heading, text in sections:
        for title, part in markup_sections(text):
            yield heading if title is None else title, without_notices(part)
