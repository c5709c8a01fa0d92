"""Finding the authors' headings in running text: `METHODS: We…`, `Results. The…`, `方法：…`.

A vocabulary tells them from other phrases, so `Exclusion criteria were:` and `COVID-19:` stay text. It covers
English and Chinese, and the main sections in French, German, Spanish and Portuguese.
"""

import re
from collections.abc import Iterator
from functools import cache

# Words that name a section so plainly that a full stop, a dash or a line of their own will do for the colon.
_PLAIN_WORDS = """aim background conclusion discussion finding interpretation introduction method methodology
    objective purpose result unlabelled
    contexte objectif méthode résultat antecedente introducción objetivo método resultado conclusión
    conclusione introdução conclusão conclusõe hintergrund einleitung ziel zielsetzung methoden methodik
    ergebnisse schlussfolgerung schlussfolgerungen"""
_SECTION_WORDS = """abbreviation abstract acquisition analyses analysis animal answer approach assessment case
    caution collection comment context covered criteria description design diagnoses diagnosis dissemination
    duration endpoint ethic evidence exposure extraction funding goal highlight hypotheses hypothesis impact
    implication importance innovation intervention issue keyword lesson limitation material measure
    measurement message methode motivation object observation opinion outcome outlook participant patient
    perspective population presentation problem procedure question rationale recommendation registration
    relevance report review sample scope selection setting significance source strategy studies study subject
    summary synthesis technique"""
_OTHER_WORDS = """a addressed advance already and area article author basic clinical cohort concern critical
    data direction eligibility ethnopharmacological experimental expert for future general health in is key
    knowledge known learned level main major management new number nursing of or overall point practical
    practice primary principal public reason recent rehabilitation research search secondary specific
    statement statistical the this to trial type variable what wider work e et matériel materiale und y"""

_PLAIN = frozenset(word + ending for word in _PLAIN_WORDS.split() for ending in ("", "s"))
_SECTION = _PLAIN | {word + ending for word in _SECTION_WORDS.split() for ending in ("", "s")}
_ALLOWED = _SECTION | {word + ending for word in _OTHER_WORDS.split() for ending in ("", "s")} | {"s"}
_OPEN_A_SENTENCE = ("A", "For", "In", "Of", "The", "This", "To")  # `In conclusion: …`

_CHINESE_WORD = (
    "(?:研究|主要)?(?:背景|目的|目标|方法|材料|资料|对象|设计|结果|结论|讨论|意义|局限性?|关键词|摘要)"
)
_CHINESE = f"{_CHINESE_WORD}(?:[与和及、/]{_CHINESE_WORD}){{0,2}}"
_END = "(?![A-Za-zÀ-ÿ])"  # spares trying each mark in the middle of each word
_LATIN = (
    r"[A-Z][A-Za-zÀ-ÿ,/&()'’-]{1,40}"
    + _END
    + r"(?:\s{1,2}[A-Za-zÀ-ÿ,/&()'’]{1,30}(?:-[A-Za-z]{1,20})?"
    + _END
    + "){0,8}?"
)
_MARK = r" ?[:：](?!//)|\.(?=\s)|\.? ?(?:--|[–—])| - |(?<!(?i:and| of))(?<![,&])[ \r]{0,2}(?=\n)"
# `METHODS We…` has no mark but its capitals. A colon just ahead ends a longer heading: `STUDY Design:`.
_UNMARKED = (
    r"(?<=[A-Z]{3})(?![A-Za-z ]{1,24}:)(?= (?:[A-Z][a-z]|A [a-z\d]|(?P<figure>\d|[A-Z]{2,9}[ -][a-z\d])))"
)

_WORD = re.compile(r"[a-zß-ÿ]+")

# Chinese databases often run a heading into its text: 目的探讨…。方法将…。结果…。结论…。
_RUN_IN = [
    re.compile(
        rf"{lead}\s{{0,8}}(?P<name>{name})(?:(?P<prose>(?=显示|表明|发现|提示|证实|认为|在于|是|学|基因))|[:：]?)"
    )
    for lead, name in (
        (r"\A", "背景与目的|目的|背景"),
        ("[。.;；?？]", "(?:材料|资料|对象)[与和]方法|方法"),
        ("[。.;；]", "结果"),
        ("[。.;；]", "结论"),
    )
]

Found = tuple[str, int, int]


def find_headings(text: str) -> list[Found]:
    """Each heading with its start and its end, punctuation included."""
    marked = list(_marked_headings(text))
    if len({name for name, _, _ in marked}) == 1:  # alone, `IMPACT Study…` is more likely a name
        marked = list(_marked_headings(text, needs_mark=True))
    return max(marked, _run_in_headings(text), key=len) if "结论" in text else marked


def is_section_name(name: str) -> bool:
    """Whether `name`, alone, could only be a heading."""
    return [found[0] for found in _marked_headings(f"{name}:")] == [name]


def _run_in_headings(text: str) -> list[Found]:
    """Each is also an ordinary word, so they count only if all four open sentences, in their order."""
    found, end = [], 0
    for pattern in _RUN_IN:
        matches = pattern.finditer(text, end)
        if not (match := min(matches, key=lambda match: match["prose"] is not None, default=None)):
            return []
        end = match.end()
        # In 结果显示 ("the results show") the word opens the section, and is also the sentence's subject.
        found.append(
            (match["name"], match.start("name"), end if match["prose"] is None else match.start("name"))
        )
    return found


@cache
def _candidate(has_colon: bool) -> re.Pattern[str]:
    """A heading opens a line or a sentence. Each repeat is bounded, which keeps the search linear."""
    # One in capitals with a colon also counts where the full stop before it is missing.
    # Trying every space is slow, so texts with no colon are spared that.
    space = " " if has_colon else ""
    return re.compile(
        rf"(?P<lead>[\n.!?:：。！？；】{space}](?=[^a-z0-9]))(?:(?<! )|(?=[A-Z]{{3}}))"
        r"""(?=(?P<gap>["”)\]]?\s{0,8})(?P<whole>"""
        rf"(?P<latin>{_LATIN})(?P<mark>{_MARK}|(?P<unmarked>{_UNMARKED}))"
        rf"|(?P<chinese>{_CHINESE})(?: ?[:：]|\s)|[【\[](?P<bracketed>{_CHINESE}|{_LATIN})[】\]] ?[:：]?))"
    )


def _marked_headings(text: str, needs_mark: bool = False) -> Iterator[Found]:
    text, end = "\n" + text, 0
    for match in _candidate(":" in text or "：" in text).finditer(text):
        start = match.start("whole")
        if start < end or (needs_mark and match["unmarked"] is not None):
            continue
        follows_heading = end > 0 and start - end < 9 and not text[end:start].strip()
        if _is_heading(match, follows_heading, is_structured=end > 0):
            end = match.end("whole")
            name = match["latin"] or match["chinese"] or match["bracketed"]
            yield " ".join(name.split()), start - 1, end - 1


def _is_heading(match: re.Match[str], follows_heading: bool, is_structured: bool) -> bool:
    lead, name, mark = match["lead"], match["latin"] or match["bracketed"], match["mark"]
    if lead in ":：" and not follows_heading:
        return False
    words = set(_WORD.findall(name.lower())) if name else None
    if not words:  # Chinese, where the pattern admits only the names of sections
        return True
    is_known = words <= _ALLOWED and not words.isdisjoint(_SECTION)
    is_plain = is_known and not words.isdisjoint(_PLAIN)
    if name.partition(" ")[0] in _OPEN_A_SENTENCE:
        return False
    if match["unmarked"] is not None:
        opens_sentence = not (lead.isspace() and match.start()) and not follows_heading
        return opens_sentence and name.isupper() and (is_plain if match["figure"] else is_known)
    if mark is None or not mark.endswith((":", "：")):
        if mark is not None and not mark.strip():  # a line of its own, or just where a line was wrapped?
            next_line = match.string[match.end("whole") + 1 : match.end("whole") + 2]
            return is_known and "\n" in lead + match["gap"] and not next_line.islower()
        return is_plain and lead != " " and not follows_heading
    if lead == " ":
        return is_plain and name.isupper()
    if name.isupper():  # among other headings any phrase in capitals is one, but `BMI:` and `COPD:` are not
        return not words.isdisjoint(_SECTION) or (is_structured and len(name) > 6 and not follows_heading)
    # `Primary endpoint: death` in the middle of an unstructured abstract is a sentence.
    return is_plain or (is_known and (is_structured or match.start() == 0))
