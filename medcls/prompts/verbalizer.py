"""Label words. A label's vector is the mean over its words of the mean over each word's tokens.

Means, where sums would favour short words; and linear, so a trained head folds to one vector a label.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer

from medcls.errors import MedclsError

_NO_MEANING = re.compile(r"(?i:class|label|cat(egory)?|code|cluster|topic)|类别?|分类|标签")
_WORD = re.compile(r"[一-鿿]|[^\W\d_]{3}")


@dataclass(frozen=True)
class Verbalizer:
    tokens: np.ndarray  # [tokens], every token of any label word
    weights: np.ndarray  # [labels, tokens]; a row sums to 1, or to 0 for a label with no usable word

    @property
    def wordless(self) -> np.ndarray:
        return ~self.weights.any(1)

    @classmethod
    def build(
        cls,
        labels: Sequence[str],
        label_words: Mapping[str, Sequence[str]],
        tokenizer: Tokenizer,
        unknown: int,
    ) -> "Verbalizer":
        """Words that were given must be usable. Any other label is its own word, if it can be one."""
        shares = {}
        for label in labels:
            words = label_words.get(label) or ([] if _is_code(label) else [as_word(label)])
            spelt = [spell(tokenizer, f" {word}") for word in words]
            unusable = [word for word, ids in zip(words, spelt, strict=True) if not ids or unknown in ids]
            if unusable and label in label_words:
                raise MedclsError(
                    f"The label word {unusable[0]!r} (for {label}) is outside the backbone's vocabulary; "
                    "choose another in label_words."
                )
            shares[label] = _shares([] if unusable else spelt)
        for label in _clashing(shares, label_words):
            shares[label] = ()
        tokens = sorted({token for pairs in shares.values() for token, _ in pairs})
        column = {token: index for index, token in enumerate(tokens)}
        weights = np.zeros((len(labels), len(tokens)), np.float32)
        for row, label in enumerate(labels):
            for token, share in shares[label]:
                weights[row, column[token]] = share
        return cls(np.array(tokens, np.int64), weights)


Shares = tuple[tuple[int, float], ...]


def spell(tokenizer: Tokenizer, words: str) -> list[int]:
    """The tokens of words that stand inside a sequence, without the lone ▁ that SentencePiece starts with."""
    ids = tokenizer.encode(words, add_special_tokens=False).ids
    return ids[1:] if ids[:1] == [tokenizer.token_to_id("▁")] else ids


def _is_code(label: str) -> bool:
    """01, K35, class_3 and A are codes. COVID-19 and Type 2 diabetes are words."""
    if re.search(r"\d", label):
        return not _WORD.search(_NO_MEANING.sub(" ", label))
    return label.isascii() and len(label) <= 2


def as_word(label: str) -> str:
    word = label.replace("_", " ")
    return word.lower() if word.isupper() and len(word) > 4 else word  # METHODS is a word, COPD an acronym


def _shares(words: list[list[int]]) -> Shares:
    shares: dict[int, float] = {}
    for tokens in words:
        for token in tokens:
            shares[token] = shares.get(token, 0) + 1 / len(tokens) / len(words)
    return tuple(sorted((token, round(share, 7)) for token, share in shares.items()))


def _clashing(shares: Mapping[str, Shares], given: Mapping[str, Sequence[str]]) -> list[str]:
    """Labels whose own names would tie with another label for ever. Two given words that tie are refused."""
    counts = Counter(shares.values())
    tied = [label for label, pairs in shares.items() if pairs and counts[pairs] > 1]
    first: dict[Shares, str] = {}
    for label in tied:
        if label in given and (other := first.setdefault(shares[label], label)) != label:
            raise MedclsError(
                f"The labels {other} and {label} have label words made of the same tokens "
                f"({', '.join(given[other])}; {', '.join(given[label])}), so they would always tie. "
                "Change one in label_words."
            )
    return [label for label in tied if label not in given]
