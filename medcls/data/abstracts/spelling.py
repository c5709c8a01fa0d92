"""One spelling for a sentence, whether it was typed or went through a Penn Treebank tokeniser.

The tokeniser forgets whether a space stood beside a symbol, so each symbol gets one fixed spacing: first it
is set apart as the tokeniser would, then closed up as a writer would. `str.replace` does most of the work,
because a training run sends millions of sentences through here.

The PubMed RCT files are tokenised and users' texts are not, so a model of roles reads both through
`canonical`. Output keeps the spelling that was typed.
"""

import re

_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TYPOGRAPHY = {"“": "``", "”": "''", "‘": "`", "’": "'", "–": "--", "—": "--", "…": "..."}
_TYPOGRAPHY |= {symbol: f" {symbol} " for symbol in "±≤≥×"}
_QUOTES = {"`` ": '"', "``": '"', "` ": "'", "`": "'", " ''": '"', "''": '"'}

# Each entry: a character that is quick to look for, and what to replace when it is there.
_APART = [(symbol, f" {symbol} ") for symbol in "()[]{};%=<>+$?!"]
_CLOSED_UP = [
    ("(", [("( ", "(")]),
    ("[", [("[ ", "[")]),
    ("{", [("{ ", "{")]),
    ("$", [("$ ", "$")]),
    ("=", [("< =", "<="), ("> =", ">=")]),
    ("/", [(" /", "/"), ("/ ", "/")]),
    *((symbol, [(f" {symbol}", symbol)]) for symbol in ")]},;:%?!"),
]
_PLUS_MINUS = re.compile(r"\+\s*/\s*-")
_GLUED = re.compile(r"""[,:](?![ "'])(?:(?<!\d.)|(?!\d))""")  # 1,000 and 1:1 are single tokens
_BESIDE_QUOTE = re.compile(
    r"""[ ](?: (?<=[ ]['"][ ]) (?=[$(\[])             # after an opening quote, before a bracket
            | (?=n't\b | '(?:s|re|ve|ll|d|m)\b(?!'))  # do n't, patient 's
            | (?=['"] (?![ ]?[$(\[] | \w))            # before a closing quote
    )""",
    re.VERBOSE,
)
_HYPHEN = re.compile(r"(?<=[)\]}%+]) ?- ?(?!-)|(?<=[^\s-]) (-)(?= (?:and|or|to) |,)")
_STOP = re.compile(r" \.(?!\d)")  # P = .03 keeps its space


def canonical(text: str) -> str:
    """Map `( p = 0.03 ) .` and `(p=0.03).` alike to `(p = 0.03).`; applying it again changes nothing."""
    spelled = _respell(text)
    # Closing up a quote or a hyphen can give it a new neighbour; other text is settled in one pass.
    while spelled != text and ("'" in spelled or '"' in spelled or "- " in spelled):
        text, spelled = spelled, _respell(spelled)
    return spelled


def _respell(text: str) -> str:
    if "B-" in text:
        for name, bracket in _BRACKETS.items():
            text = text.replace(name, bracket)
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            text = text.replace(fancy, plain)
    if "'" in text or "`" in text:
        text = " ".join(text.split())
        for treebank, plain in _QUOTES.items():
            text = text.replace(treebank, plain)
    if "+" in text:
        text = _PLUS_MINUS.sub(" ± ", text)
    for symbol, apart in _APART:
        if symbol in text:
            text = text.replace(symbol, apart)
    if "--" in text:
        text = text.replace("--", " -- ")
    text = " ".join(_GLUED.sub(_with_space, text).split())
    if "'" in text or '"' in text:
        text = _BESIDE_QUOTE.sub("", text)
    for symbol, replacements in _CLOSED_UP:
        if symbol in text:
            for apart, closed in replacements:
                text = text.replace(apart, closed)
    if " -" in text:
        text = _HYPHEN.sub("-", text)
    text = _STOP.sub(".", text).replace("can not ", "cannot ")
    return text[:-1] if text.endswith("..") and not text.endswith("...") else text  # `in the U.S. .`


def _with_space(match: re.Match[str]) -> str:
    return match[0] + " "
