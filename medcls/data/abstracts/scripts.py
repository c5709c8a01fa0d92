"""Superscripts, subscripts and fractions on one line, so that no number turns into another.

A script is closed up wherever MEDLINE, and so every corpus and backbone, closes it up: m2, Ca2+, 1st, FEV1.
Beside a number it gets `^` or `_`. Unicode's `10⁵` would not do: NFKC makes it 105, and WordPiece unknown.
"""

import re
from collections.abc import Iterable

CONTEXT = 8  # characters before a script that decide its spelling

_ISOTOPE_OF = re.compile(r"[A-Z][a-z]?(?![A-Za-z])")
_ORDINALS = {"st", "nd", "rd", "th", "er", "e", "ème"}
_NUMBERS = re.compile(r"\d{1,3}(?: ?[,–-] ?\d{1,3})*")
_TAKES_A_CITATION = re.compile(r"""(?:[.,;:!?%"”]|[.%]\)|(?<![\d.])(?:19|20)\d\d\)?)\Z""")
_TEN = re.compile(r"(?<![\d.,])10 \Z")
_SIGNED = re.compile(r"[-−–+]?\d+(?:\.\d+)?")
_ONE_TERM = re.compile(r"[-−–+]?(?:\d+(?:\.\d+)?|[^\W\d]+)[-−+]?|\(.*\)")
_ARITHMETIC = re.compile(r"\d\.\d|[\d)] ?[-−+/*×] ?\w|\w ?[-−+/*×] ?\d")


def spell_script(before: str, script: str, after: str, is_raised: bool) -> str:
    """`before`, followed by the superscript or subscript that comes between it and `after`."""
    core = script.strip()
    if not any(map(str.isalnum, core)) or core[0] == "[" or core in _ORDINALS:  # CD4+, 37°, [12], 1st
        return before + script
    gap = " " if script[-1].isspace() or (core[-1].isdigit() and after[:1].isdigit()) else ""
    last = before[-1:]
    if not is_raised:
        return before + ("_" if last.isdigit() and core[0].isdigit() else "") + core + gap
    is_isotope = not gap and _ISOTOPE_OF.match(after)
    if _NUMBERS.fullmatch(core) and not is_isotope and (_TAKES_A_CITATION.search(before) or "," in core):
        return f"{before}[{core}]{gap}"
    if after == "/" and core.isdigit():  # 2<sup>1</sup>/<sub>2</sub>
        return before + (" " if last.isdigit() else "") + core
    if _TEN.search(before) and _SIGNED.fullmatch(core) and not is_isotope:  # PubMed often adds this space
        return f"{before[:-1]}^{core}{gap}"
    if last.isdigit() or last == ")" or (last.isalpha() and _ARITHMETIC.search(core)):
        return f"{before}^{_one_term(core)}{gap}"
    return before + script.rstrip() + gap


def fraction(parts: Iterable[str]) -> str:
    return "/".join(map(_one_term, parts))


def _one_term(text: str) -> str:
    return text if _ONE_TERM.fullmatch(text) else f"({text})"
