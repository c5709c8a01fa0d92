"""Which writing systems a model can read. Given a text in another, it would still answer, and firmly."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

import numpy as np

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\d_\u3400-\u9fff]{2,}")  # a lone α is a symbol
FEWEST_TOKENS = 1000  # English BERT has some 500 for Chinese, and cannot read it
LEAST_KNOWN = 1 / 3  # of a text's words
FEWEST_TEXTS, LEAST_SHARE = 3, 0.01  # of the training texts
LOOKED_AT = 2000  # characters of a text


def known_scripts(texts: Sequence[str], vocabulary: Iterable[str] = ()) -> list[str]:
    """Those in which more than a stray training text is written, and those that the backbone spells well."""
    sample, written = texts[:: max(1, len(texts) // 5000)], Counter[str]()
    for counts in map(Counter, map(_scripts, sample)):
        written.update(script for script, count in counts.items() if count >= LEAST_KNOWN * counts.total())
    enough = min(max(FEWEST_TEXTS, LEAST_SHARE * len(sample)), LEAST_KNOWN * len(sample))
    known = {script for script, count in _token_counts(vocabulary).items() if count >= FEWEST_TOKENS}
    return sorted(known | {script for script, count in written.items() if count >= enough})


def spelt_scripts(vocabulary: Iterable[str]) -> list[str]:
    """Any that a model could have been trained on, from its vocabulary alone. [] if that is tiny."""
    counts = _token_counts(vocabulary)
    if max(counts.values(), default=0) < FEWEST_TOKENS:
        return []
    return sorted(script for script, count in counts.items() if script != "CJK" or count >= FEWEST_TOKENS)


def unreadable(texts: Sequence[str], known: Collection[str]) -> np.ndarray:
    """[texts]: whether too few of each one's words are in a known script."""
    found = np.zeros(len(texts), bool)
    letters = set("".join(text for text in texts if not (text.isascii() and "LATIN" in known)))
    if foreign := {letter for letter in letters if letter.isalpha() and _script(letter) not in known}:
        for index, text in enumerate(texts):
            if not foreign.isdisjoint(text):
                scripts = _scripts(text)
                found[index] = sum(script in known for script in scripts) < LEAST_KNOWN * len(scripts)
    return found


def _token_counts(vocabulary: Iterable[str]) -> Counter[str]:
    return Counter(_script(token[-1]) for token in vocabulary if token[-1:].isalpha())


def _scripts(text: str) -> list[str]:
    return [_script(word[-1]) for word in _WORD.findall(text[:LOOKED_AT])]  # by the last letter, for μg


@cache
def _script(letter: str) -> str:
    """LATIN, CJK, CYRILLIC and so on."""
    return unicodedata.name(unicodedata.normalize("NFKC", letter)[0], "UNKNOWN").split()[0]
