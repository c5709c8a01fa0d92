"""Which texts are copies or near-copies of each other, at a cost about linear in their number."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cpdist

from medcls.data import words
from medcls.data.document import Document

SHARE = 0.2  # of a text's words may differ
SHORT = (8, 12)  # English words, Chinese characters; in a shorter text, a replaced word may be the key word
# Two copies that each change two words of ten differ from each other in four. Texts from one template
# differ as little, so such a loose link counts only within a small family of texts.
LOOSE_DIFFERING, LOOSE_SHARED, LOOSE_FAMILY = 4, 6, 30

_HASHES = 32  # in a signature
_AGREEING = 6  # of them, for a pair to be worth comparing
_COUNTERS = 1 << 22
_PAIRS_AT_ONCE = 100_000


class Copies(NamedTuple):
    same: np.ndarray  # [documents]: the first with the same words. One with no text is a copy of nothing
    near: np.ndarray  # [links, 2]: documents that are near-copies, the closest first, without cycles


def find_copies(documents: Sequence[Document]) -> Copies:
    same = np.arange(len(documents))
    first: dict[int, int] = {}
    texts = []  # the different ones, with a character standing for each word: small, and quick to compare
    word_lengths = []
    for index, document in enumerate(documents):
        if found := words.words_of(document):
            same[index] = first.setdefault(words.digest("".join(found)), index)
            if same[index] == index:
                codes = words.hash_words(found) % 0xD800  # below the surrogates
                texts.append(codes.astype("<u2").tobytes().decode("utf-16-le"))
                word_lengths.append(words.word_length(found))
    if len(texts) < 2:
        return Copies(same, np.empty((0, 2), int))
    rows = np.array(list(first.values()))
    links = _verify(_propose(texts), np.array(texts, object), np.array(word_lengths))
    return Copies(same, rows[_closest_first(*links, len(texts))])


def _propose(texts: Sequence[str]) -> np.ndarray:
    """[pairs, 2]: the texts worth comparing, a bounded number for each however alike they all are."""
    proposed = np.empty(0, np.int64)
    for signatures in _signatures(texts):
        pairs = [proposed]
        for column in range(_HASHES):
            # Sorted by four of their hashes, texts lie next to those that share the most of the four.
            band = signatures.take(range(column, column + 4), axis=1, mode="wrap")
            order = np.argsort(band.astype(">u2").view(">u8").ravel().astype(np.uint64), kind="stable")
            lined_up = signatures[order]
            alike = np.flatnonzero((lined_up[1:] == lined_up[:-1]).sum(axis=1) >= _AGREEING)
            one, other = order[alike], order[alike + 1]
            pairs.append(np.minimum(one, other) * len(texts) + np.maximum(one, other))
        proposed = np.unique(np.concatenate(pairs))
    return np.stack(np.divmod(proposed, len(texts)), axis=1).astype(np.int32)


def _signatures(texts: Sequence[str]) -> Iterator[np.ndarray]:
    """[texts, hashes] twice: of the words, and of the uncommon word pairs, which see past boilerplate."""
    counts = np.zeros(_COUNTERS, np.int32)
    signatures = []
    for codes, pairs, starts in _unpacked(texts):
        np.add.at(counts, pairs, np.int32(1))
        signatures.append(codes[words.min_hash(codes, starts, _HASHES)])
    yield np.concatenate(signatures)
    signatures = []
    for _, pairs, starts in _unpacked(texts):
        kept = counts[pairs] <= max(LOOSE_FAMILY, len(texts) // 100)
        kept[starts] |= ~np.logical_or.reduceat(kept, starts)  # so that no text is empty
        pairs, starts = pairs[kept], (np.cumsum(kept) - kept)[starts]
        signatures.append(pairs[words.min_hash(pairs, starts, _HASHES)].astype(np.uint16))
    yield np.concatenate(signatures)


def _unpacked(texts: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each batch: its words, its word pairs, and where each text starts."""
    for batch in words.batches(texts):
        codes, starts = np.frombuffer("".join(batch).encode("utf-16-le"), "<u2"), words.starts_of(batch)
        yield codes, (words.bigrams(codes, starts) % _COUNTERS).astype(np.int32), starts


def _verify(
    pairs: np.ndarray, texts: np.ndarray, word_lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that are near-copies, the share of their words that differs, and which are loose links."""
    lengths = np.array([len(text) for text in texts])
    found = []
    for some in np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1):
        shared = cpdist(*texts[some.T], scorer=LCSseq.similarity, dtype=np.int32).ravel()
        shorter, longer = np.sort(lengths[some], axis=1).T
        word = word_lengths[some].mean(axis=1)
        differing = longer - shared
        is_long, only_adds = longer >= np.interp(word, (1, 2), SHORT), shared == shorter
        close = (differing <= SHARE * longer) & (is_long | only_adds)
        loose = (differing <= np.ceil(LOOSE_DIFFERING * word)) & (shared >= LOOSE_SHARED * word) & is_long
        kept = close | loose
        found.append((some[kept], (differing / longer)[kept].astype(np.float32), ~close[kept]))
    pairs, distances, is_loose = map(np.concatenate, zip(*found, strict=True))
    return pairs, distances, is_loose


def _closest_first(pairs: np.ndarray, distances: np.ndarray, is_loose: np.ndarray, count: int) -> np.ndarray:
    """[links, 2]: fewer links than texts, which connect the same texts, less the loose ones of templates."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    order = np.lexsort((distances, is_loose))
    ranks = np.arange(1.0, len(order) + 1)  # no ties, so there is only one right tree
    tree = minimum_spanning_tree(coo_matrix((ranks, tuple(pairs[order].T)), (count, count)), overwrite=True)
    links = order[np.sort(tree.data).astype(int) - 1]
    _, family = connected_components(tree, directed=False)
    family_sizes = np.bincount(family)[family[pairs[links, 0]]]
    return pairs[links[~is_loose[links] | (family_sizes <= LOOSE_FAMILY)]]
