"""Plain text: a record a line, or for hard-wrapped abstracts a record a paragraph."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from medcls.data.document import Document
from medcls.data.records import join_text
from medcls.data.streams import MAX_RECORD, too_long

SAMPLE_LINES = 500
WRAP_WIDTH = 200  # nothing wraps wider, and few abstracts are shorter
SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)\]]?$")
# Few abstracts open with one of these sections, so such a line belongs to the abstract above it,
# unless that has the section already, or the line holds further sections and so is an abstract itself.
LATER_SECTION = re.compile(
    r"(?:^|[.。] ?)(method|result|finding|conclusion|方法|结果|结论)s?\s*[:：]", re.IGNORECASE
)


def read_plain(lines: Iterable[str], name: str, *, abstracts: bool) -> Iterator[Document]:
    """Unsplit texts; blank lines are not records."""
    stripped = map(str.strip, lines)
    head = list(islice(stripped, SAMPLE_LINES)) if abstracts else []
    wrapped = _is_wrapped(head)
    pieces: list[str] = []
    seen: set[str] = set()
    count = start = size = 0
    for number, line in enumerate(chain(head, stripped, [""]), 1):
        sections = {name.lower() for name in LATER_SECTION.findall(line)} if abstracts else set()
        is_section = len(sections) == 1 and not sections & seen and LATER_SECTION.match(line)
        continues = line and (wrapped or is_section)
        if pieces and not continues:
            count += 1
            yield Document(str(count), (join_text(pieces),), origin=f"{name}, line {start}")
            pieces, size, seen = [], 0, set()
        if line:
            start = start if pieces else number
            pieces.append(line)
            seen |= sections
            size += len(line)
            if size > MAX_RECORD:
                raise too_long(f"{name}, line {start}")


def _is_wrapped(lines: Sequence[str]) -> bool:
    """Whether most lines that have another directly below are short and stop in mid-sentence."""
    inner = [line for line, below in pairwise(lines) if line and below]
    broken = sum(len(line) <= WRAP_WIDTH and not SENTENCE_END.search(line) for line in inner)
    # Short abstracts typed without a full stop stop in mid-sentence too, so a second sign is needed.
    spaced = any(not line and below for line, below in pairwise(lines))
    return 2 * broken > len(inner) and (spaced or any(line[:1].islower() for line in lines[1:]))
