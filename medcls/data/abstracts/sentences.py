"""Sentence boundaries in English and Chinese medical prose.

General splitters carry long lists of abbreviations that are ordinary words here (`cancer.`, `rest.`, `CT.`)
and take `vitamin D.` for an initial, so these few rules make fewer mistakes on abstracts than they do.
"""

import re

# Opening with one set of characters lets the search skip everything else. `.[1,2]` is a stop and a citation.
# `.;` is where some reference managers have joined an abstract's sections.
_STOP = re.compile(
    r"""[.!?。！？](?:(?<=[.!?])["'”’)\]]{0,3}(?:\[\d[\d, –-]{0,30}\]|;(?= [A-Z]))?(?= (\S{1,30}))"""
    r"""|(?<![.!?])["”’）」』]{0,3}(?![。！？]))"""
)
_PARAGRAPH = re.compile(r"\n[^\S\n]*\n")
_DOTTED = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]")  # U.S, i.v, Ph.D
_LIST_NUMBER = re.compile(r"\(?(?:\d{1,2}|[IVX]{1,4})\)?\.")
_LOWER_CASE_WORD = re.compile(r"[a-z]+(?![\w-])")  # p53, mRNA and c-Myc may open a sentence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_LAST = _words("vs Vs v.s e.g E.g eg i.e I.e ie cf viz approx Approx incl Dr Drs Prof Mr Mrs St Mt")
_BEFORE_NUMBERS = _words(
    "no No nos Nos nr Nr c ca Fig Figs fig vol Vol pp p ref Ref Eq Jan Feb Aug Sept Oct Nov Dec"
)
_SELDOM_LAST = _words("al etc resp sp spp ssp subsp var pv cv nov Inc Ltd Co Corp Jr Sr v")
_BEFORE_NAMES = _words("by Dr. Prof. Mr. Mrs. Sir")
_OPENERS = _words(
    """A After All Although Among An As At Both But Data Each For From Here However If In It Its Most No Of On
    One Only Our Participants Patients Results Since Such The Their There Therefore These They This Those
    Thus To Two Using We When While With"""
)


def split_sentences(text: str) -> list[str]:
    """Cut text into sentences. Runs of white space become one space; no other character is lost."""
    sentences = []
    for paragraph in _PARAGRAPH.split(text):
        is_tidy = "  " not in paragraph and paragraph.isprintable()  # most are, and splitting is slow
        paragraph, start = paragraph.strip() if is_tidy else " ".join(paragraph.split()), 0
        for stop in _STOP.finditer(paragraph):
            if stop[1] is None or _ends_sentence(paragraph, start, stop):
                sentences.append(paragraph[start : stop.end()].lstrip())
                start = stop.end()
        if rest := paragraph[start:].lstrip():
            sentences.append(rest)
    return sentences


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    at, following = stop.start(), stop[1]
    if following[0] in ".,;:)]=%" or following == "''":
        return False
    earlier, _, word = text[max(start, at - 40) : at].rpartition(" ")
    if _LOWER_CASE_WORD.match(following):  # `pv. tabaci`, unless the text has no capitals at all
        is_long = len(word) > 3 and word.isalpha() and word.islower()
        return stop[0] == "." and is_long and word not in _NEVER_LAST and word not in _SELDOM_LAST
    if stop[0] not in (".", ".;"):  # `Why? (n = 3)`
        return following[0] not in "([" or stop[0][0] == "."
    if at - start < 8 and _LIST_NUMBER.fullmatch(text[start : at + 1].lstrip()):
        return False
    word = word.rpartition("(")[2].lstrip("[\"'“")
    if word in _NEVER_LAST:
        return False
    if word in _BEFORE_NUMBERS:
        return following.isalpha() or following.rstrip(",") in _OPENERS
    if word in _SELDOM_LAST or ("." in word and _DOTTED.fullmatch(word)):
        return following.rstrip(",") in _OPENERS
    if len(word) == 1 and word.isupper():  # `vitamin D. Levels rose`, but `by J. R. Smith`
        before = earlier.rpartition(" ")[2]
        is_initial = not before or before in _BEFORE_NAMES or "." in (before[1:], following[1:])
        return following.rstrip(",") in _OPENERS or (following[0].isupper() and not is_initial)
    return True
