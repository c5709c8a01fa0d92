"""An abstract as sentences, each under its authors' heading."""

from collections.abc import Iterable

from medcls.data.abstracts.headings import find_headings
from medcls.data.abstracts.sentences import split_sentences

Split = tuple[tuple[str, ...], tuple[str, ...]]


def split_abstract(text: str) -> Split:
    """The sentences, and the heading over each: "" before the first heading, and () if there is none."""
    return split_sections([("", text)])


def split_sections(sections: Iterable[tuple[str, str]]) -> Split:
    """The same for (heading, text) pairs, whose text may hold further headings."""
    sentences: list[str] = []
    headings: list[str] = []
    for heading, text in sections:
        start = 0
        for next_heading, end, next_start in (*find_headings(text), ("", len(text), 0)):
            found = split_sentences(text[start:end])
            sentences += found
            headings += ["" if heading == "UNLABELLED" else heading] * len(found)  # NLM's word for none
            heading, start = next_heading, next_start
    return tuple(sentences), tuple(headings) if any(headings) else ()
