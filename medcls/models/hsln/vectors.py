"""Word vectors: learned from the training text, or read from a word2vec file."""

import io
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from medcls.data.streams import open_bytes
from medcls.errors import MedclsError
from medcls.models.hsln.vocabulary import UNKNOWN, Sentences, tokenize

Table = tuple[list[str], np.ndarray]  # the words, and [words, dimensions]; the unknown word is all zeros

MOST_WORDS = 100_000  # learned, or kept from a file beyond the training text's own
MOST_SENTENCES = 100_000  # that vectors are learned from
WINDOW = 5  # words on each side
LEARNED_SPREAD = 0.5  # root mean square of a learned vector
MOST_DIMENSIONS = 10_000


def frequent_words(words: list[str], counts: np.ndarray) -> list[str]:
    """Words seen once are left unknown, so that training meets unknown words as prediction will."""
    order = np.argsort(-counts[1:], kind="stable")[:MOST_WORDS] + 1
    return [UNKNOWN, *(words[number] for number in order if counts[number] > 1)]


def learn_vectors(sentences: Sentences, word_count: int, width: int, seed: int) -> np.ndarray:
    """A truncated SVD of words' positive pointwise mutual information with their neighbours: nearly the
    matrix that word2vec factorises (Levy and Goldberg 2014), in seconds."""
    from scipy.sparse import csr_matrix
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    total = len(sentences.starts) - 1
    tokens, lengths = sentences.take(np.arange(0, total, -(-total // MOST_SENTENCES)))
    owners, shape = np.repeat(np.arange(len(lengths)), lengths), (word_count, word_count)
    pairs = csr_matrix(shape, dtype=np.float32)
    for gap in range(1, WINDOW + 1):
        together = owners[:-gap] == owners[gap:]
        weights = np.full(together.sum(), 1 / gap, np.float32)
        pairs += csr_matrix((weights, (tokens[:-gap][together], tokens[gap:][together])), shape)
    pairs = (pairs + pairs.T).tocoo()
    totals = np.asarray(pairs.sum(1)).ravel()
    smoothed = totals**0.75  # or rare neighbours would count for most
    lift = pairs.data * smoothed.sum() / (totals[pairs.row] * smoothed[pairs.col])
    information = csr_matrix((np.log(np.maximum(lift, 1)), (pairs.row, pairs.col)), shape)
    left, strengths, _ = randomized_svd(information, min(width, word_count), n_iter=3, random_state=seed)
    vectors = np.zeros((word_count, width), np.float32)
    vectors[1:, : len(strengths)] = normalize(left * np.sqrt(strengths))[1:] * LEARNED_SPREAD * width**0.5
    return vectors


def read_vectors(path: Path, words: list[str]) -> Table:
    """The vectors of `words`, and of the file's first words, which word2vec sorts by frequency."""
    wanted, found = set(words), dict[str, np.ndarray]()
    with open_bytes(path) as file:
        try:
            for position, (spelling, values) in enumerate(_entries(file)):
                word = spelling.lower()
                useful = word in wanted or (position < MOST_WORDS and tokenize(word) == [word])
                if word and useful and (word == spelling or word not in found):  # "the" wins over "The"
                    found[word] = np.array(values, np.float32)
        except ValueError as error:
            raise MedclsError(
                f"{path} is not a whole word2vec file ({error}). hsln.vectors takes the text or the binary "
                "format, whose first line is the number of words and of dimensions."
            ) from None
    if wanted.isdisjoint(found):
        raise MedclsError(f"{path} has no word of the training text. Give other vectors, or none.")
    vectors = np.stack([np.zeros_like(next(iter(found.values()))), *found.values()])
    if not np.isfinite(vectors).all():
        raise MedclsError(f"{path} holds values that are not finite numbers. Fetch it again.")
    return [UNKNOWN, *found], vectors


def _entries(file: io.BufferedReader) -> Iterator[tuple[str, np.ndarray | list[bytes]]]:
    header = file.readline(100).decode("utf-8-sig", "replace").split()
    if len(header) != 2 or not "".join(header).isdigit() or not 0 < int(header[1]) <= MOST_DIMENSIONS:
        raise ValueError("its first line is not two counts")
    count, width = map(int, header)
    first = file.readline(100 * width + 1000)
    entries = _text(chain([first], file), width) if _is_text(first, width) else _binary(first, file, width)
    for number in range(count):
        if (entry := next(entries, None)) is None:
            raise ValueError(f"it ends after {number:,} of {count:,} words")
        yield entry[0].decode("utf-8", "replace"), entry[1]  # word2vec may cut a word inside a character


def _is_text(line: bytes, width: int) -> bool:
    try:
        return len([float(value) for value in line.split()[1:]]) == width
    except ValueError:
        return False


def _text(lines: Iterator[bytes], width: int) -> Iterator[tuple[bytes, list[bytes]]]:
    for number, line in enumerate(lines, 2):
        fields = line.rsplit(None, width)
        if len(fields) != width + 1:
            raise ValueError(f"line {number} is not a word and {width} numbers")
        yield fields[0], fields[1:]


def _binary(held: bytes, file: io.BufferedReader, width: int) -> Iterator[tuple[bytes, np.ndarray]]:
    """Each entry is a word, a space and the floats; some writers add a newline."""
    while True:
        held += file.read(max(0, 4 * width + 1000 - len(held)))
        word, _, held = held.partition(b" ")
        if len(held) < 4 * width:
            return
        yield word.lstrip(b"\n"), np.frombuffer(held, "<f4", width)
        held = held[4 * width :]
