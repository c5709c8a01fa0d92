"""A BibTeX value as text, with scripts as `<sup>` and `<sub>`.

Databases escape little, and a LaTeX parser takes a bare `%` for a comment and `$5 to $9` for a formula.
So pylatexenc is asked about one command at a time, and whatever is no command stays as typed.
"""

import re
from functools import lru_cache

from pylatexenc.latex2text import LatexNodes2Text
from pylatexenc.latexencode import get_builtin_uni2latex_dict

from medcls.data.abstracts.scripts import fraction

_GROUP = r"\{((?:[^{}]|\{[^{}]{0,200}\}){0,200})\}"
_MATH = re.compile(r"(?<!\\)\$(?=[^\s\d]|\d[^$\s]{0,60}\$(?!\d)|[^$]{0,30}[\\^_][^%])([^$]{0,200}[^$\\])\$")
_MATH_SIGN = re.compile(r"\\[A-Za-z]|[\^_<>=]|\A\S{1,2}\Z")
_SHORT_SCRIPT = re.compile(r"(?<!\\)([\^_])(\\[A-Za-z]+|[^\s{])")
_SCRIPT = re.compile(rf"(?:(\\textsuperscript|(?<!\\)\^)|\\textsubscript|(?<!\\)_){_GROUP}")
_FRACTION = re.compile(rf"\\[dt]?frac{_GROUP}{_GROUP}")
_LETTER = r"(?:[A-Za-z]|\\[ij](?![A-Za-z]))"
_TOKEN = re.compile(
    rf"""(?P<accent>\\(?:['"`^~=.]|[cvuHrkdb](?![A-Za-z]))\ ?(?:\{{{_LETTER}\}}|{_LETTER}))
    | \\(?P<word>[A-Za-z]+)(?P<gap>\ ?) | \\(?P<symbol>.)
    | [{{}}] | ---? | (?<=[A-Za-z.])~(?=\w) | ~(?=[A-Za-z])""",
    re.VERBOSE | re.DOTALL,
)
_TYPOGRAPHY = {"--": "–", "---": "—", "~": " ", "{": "", "}": ""}
_SPACING = {",": " ", ";": " ", ":": " ", "\\": "\n", "-": "", "/": "", "!": "", "(": "", ")": ""}
_SWITCHES = {"it", "em", "bf", "sc", "rm", "sl", "tt", "itshape", "bfseries", "left", "right", "relax"}
_WORDS = {
    command[1:]: chr(code) for code, command in get_builtin_uni2latex_dict().items() if command[1:].isalpha()
}
_WORDS |= {"par": "\n\n", "circ": "°", "lt": "<", "gt": ">", "textless": "<", "textgreater": ">"}
_WORDS |= dict.fromkeys(_SWITCHES, "")
_CONVERTER = LatexNodes2Text()


def latex_text(value: str) -> str:
    value = _MATH.sub(_formula, value)
    value = _FRACTION.sub(lambda match: fraction(match.groups()), value)
    value = _SCRIPT.sub(lambda match: "<{0}>{1}</{0}>".format("sup" if match[1] else "sub", match[2]), value)
    return _TOKEN.sub(_token, value)


def _formula(match: re.Match[str]) -> str:
    return "{" + _SHORT_SCRIPT.sub(r"\1{\2}", match[1]) + "}" if _MATH_SIGN.search(match[1]) else match[0]


def _token(match: re.Match[str]) -> str:
    if match["accent"]:
        return _converted(match[0])
    if match["symbol"]:
        return _SPACING.get(match["symbol"], match["symbol"])
    if not (word := match["word"]):
        return _TYPOGRAPHY[match[0]]
    text = _WORDS[word] if word in _WORDS else _converted(f"\\{word}{{}}")
    if text or word in _WORDS:
        # TeX drops the space after a command, which is right only within a word, as in `Gro\ss e`.
        return text + ("" if word in _SWITCHES or (text.isalpha() and len(word) < 3) else match["gap"])
    has_argument = match.string.startswith("{", match.end("word"))  # as \textit has
    return "" if has_argument else match[0]


@lru_cache(1024)
def _converted(command: str) -> str:
    try:
        return str(_CONVERTER.latex_to_text(command))
    except (LookupError, TypeError, ValueError, AttributeError):  # a command that needs other arguments
        return ""
