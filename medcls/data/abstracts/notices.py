"""What publishers and databases add to an abstract: copyright lines, licences and notes in brackets."""

import re

# Every notice holds one of these, and looking for them is far quicker than the patterns below.
_CLUES = ["©", "(c)", "(C)", "opyright", "COPYRIGHT", "ights reserved", "ights Reserved", "Published by"]
_CLUES += ["ABSTRACT", "bstract", "(Psyc", "ccess article", "[Figure", "<正>", "版权所有"]
_BEFORE_A_CLUE = 40  # characters of a notice that can come before its first clue

_PLACEHOLDER = re.compile(
    r"\W*(?:no abstract(?: is)?(?: available| provided| found)?(?: for this \w+)?"
    r"|abstract(?: is)? (?:not |un)(?:available|provided)"
    r"|(?:this \w+ (?:has no|does not have an)|without) abstract|n/a|暂?无摘要)\W*",
    re.IGNORECASE,
)
_NOTE = re.compile(
    r"[(\[](?:abstract (?:truncated|from|shortened)[\w ]{0,30}|(?:publication|author|journal) abstract"
    r"|no abstract available|copyright applies to all abstracts|figure(?: not available)?: see (?:full)?text"
    r"|copyright (?:©|&y&) ?[\w .,]{0,60})\.?[)\]]\.?"
    r"|\(Psyc\w+\sDatabase\sRecord(?:\s\(c\))?[^()]{0,60}(?:\)\.?|\Z)|\A<正>",
    re.IGNORECASE,
)

_YEAR = r"(?:19|20)\d\d(?!\d)"
_SENTENCE_START = r"""(?:\A|(?<=[.!?。\n])|(?<=[.!?]["'”’)\]]))[^\S\n]{0,3}"""
_OPENING = re.compile(
    rf"""{_SENTENCE_START}(?:
        (?P<sure>(?:Crown\s)?(?i:copyright):?\s?(?:©|\([cC]\))|©|版权所有
            | Copyright\sof\s[A-Z][^.]{{1,200}}?\sis\sthe\sproperty\sof\s[A-Z]
            | Copyright\sof\s(?:(?:[A-Z&]\S{{0,30}}|of|and|the|in|for)\s){{1,15}}belongs\sto\s[A-Z]
            | All\s[Rr]ights\s[Rr]eserved(?=\.|\s*\Z) | This\sarticle\sis\sprotected\sby\scopyright\.
            | This\sis\san\s[Oo]pen.[Aa]ccess\sarticle,?\s(?:distributed|under|published|licensed))
        | (?:Crown\s)?(?i:copyright)(?=:?\s?{_YEAR}|:\s|\s[A-Z][^.]{{1,80}}{_YEAR}|\s[Tt]he\s[Aa]uthor)
        | \([cC]\)(?=\s?{_YEAR}|\s[A-Z][^.]{{1,80}}{_YEAR}\.|\s(?:The\s)?Author) | Published\sby(?=\s[A-Z]))
    | [ \xa0](?:Copyright\s)?©(?=\s?{_YEAR})""",
    re.VERBOSE,
)
_CLAUSE = re.compile(r".{1,600}?(?:[.。](?=\s|[A-Z][a-z]{2})|。|(?=\n\s*\n)|\Z)", re.DOTALL)
_LEGAL = re.compile(
    r"rights? reserved|droits r[ée]serv|derechos reservados|rechte vorbehalten|(?:published|hosting) by"
    r"|publicado por|publié par|on behalf of|creative ?commons|open.access article|licensee|licensors"
    r"|under (?:\S+ ){0,8}licen[cs]e|by copyright|copyright holder|for permissions|rights and permissions"
    r"|commercial (?:re-?)?use|re-use permitted|unless otherwise|users (?:may|should) (?:print|refer)"
    r"|this abstract may|(?:this|of the) copy\b|public domain|government work|part of springer",
    re.IGNORECASE,
)
_PROSE = re.compile(
    r"(?<![\w\u0300-\u036f(/.@'’-])"  # an accent may be a character of its own
    r"(?!(?:the|of|and|for|by|on|in|et|al|de|la|der|und|authors?|plc)\b)[a-z]{2}"
    r"|[\u3400-\u9fff]|[A-Z]{4}:"
)
# Scopus has put the notice first, sometimes with nothing between it and the abstract.
_COMPANY = re.compile(r".{0,80}?(?:Ltd|Inc|LLC|GmbH|B\.V\.|Authors?(?:\(s\))?)\s?(?=[A-Z])", re.DOTALL)


def without_notices(text: str) -> str:
    """`text` without its notices. A sentence about copyright stays."""
    if len(text) < 60 and _PLACEHOLDER.fullmatch(text):
        return ""
    if not (clues := list(filter(text.__contains__, _CLUES))):
        return text
    searched = max(0, min(map(text.find, clues)) - _BEFORE_A_CLUE)
    rest, kept, start = _NOTE.sub("\n", text), [], 0
    while opening := _OPENING.search(rest, searched):
        end = _notice_end(rest, opening)
        if end > opening.start():
            kept.append(rest[start : opening.start()])
            start = end
        searched = max(end, opening.end())
    if not kept and rest == text:
        return text
    return "\n".join(filter(None, map(str.strip, [*kept, rest[start:]])))


def _notice_end(text: str, opening: re.Match[str]) -> int:
    """A notice runs on for as long as each clause is legal wording, or nothing but names and dates."""
    end = opening.start()
    while clause := _CLAUSE.match(text, end):
        is_first = end == opening.start()
        words = " ".join(text[opening.end() if is_first else end : clause.end()].split())
        if _PROSE.search(words) and not _LEGAL.search(words):
            if not is_first:
                break
            if not opening.start() and (company := _COMPANY.match(clause[0])):
                return company.end()
            # Where the notice comes first, an unknown publisher's name may have run into the abstract.
            is_alone = opening.start() or len(clause[0]) < 40 or not opening[0].endswith(("©", ")"))
            if not (opening["sure"] and is_alone):
                break
        end = clause.end()
    return end
