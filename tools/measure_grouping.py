"""The cost of finding near-copies and training rows, their recall on planted copies, and what a split leaks.

python tools/measure_grouping.py TEXTS.txt --rows 20000 200000
    [--memory] [--recall] [--leak] [--against-sklearn]

The file has a text on each line. If it has too few, more are made by joining halves of two.
"""

import argparse
import random
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from medcls.data import Document, hold_out
from medcls.data.folds import folds, split_folds
from medcls.data.groups import near_copies, with_groups
from medcls.data.seen import Seen, is_long
from medcls.data.words import word_length, words_of

PLANTED = 1_000


def as_documents(texts: Sequence[str], labels: Sequence[str] = ()) -> list[Document]:
    return [Document(str(i), (text,), (labels[i],) if labels else ()) for i, text in enumerate(texts)]


def fill(texts: list[str], rows: int, draw: random.Random) -> list[str]:
    pairs = (draw.choices(texts, k=2) for _ in range(rows - len(texts)))
    return texts[:rows] + [one[: len(one) // 2] + other[len(other) // 2 :] for one, other in pairs]


class Editor:
    """Makes copies of the texts of ten words or more, with some words replaced by other texts' words."""

    def __init__(self, texts: list[str], draw: random.Random) -> None:
        self.draw = draw
        sample = draw.sample(texts, min(len(texts), 20_000))
        split = [words_of(document) for document in as_documents(sample)]
        self.vocabulary = [word for words in split for word in words]
        self.word = round(word_length(self.vocabulary))
        self.originals = [words for words in split if len(words) >= 10 * self.word]

    def edit(self, words: list[str], count: int) -> str:
        words = list(words)
        for place in self.draw.sample(range(0, len(words) - self.word + 1, self.word), count):
            words[place : place + self.word] = self.draw.choices(self.vocabulary, k=self.word)
        return " ".join(words)


def cost(name: str, work: Callable[[], object], memory: bool) -> None:
    started = time.process_time()
    work()
    line = f"  {name}: {time.process_time() - started:.1f} CPU s"
    if memory:  # a second run, since tracing slows it
        tracemalloc.start()
        work()
        line += f", {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        tracemalloc.stop()
    print(line, flush=True)


def recall(texts: list[str], editor: Editor) -> None:
    """Each case has its own originals: of 10 to 12 words, where there are enough of those."""
    short = [words for words in editor.originals if len(words) <= 12 * editor.word]
    originals = (short if len(short) >= 300 else editor.originals)[: 3 * PLANTED]
    taken = set(map(tuple, originals))
    rest = [document for document in as_documents(texts) if tuple(words_of(document)) not in taken]
    cases = {"one word": (0, 1), "two words": (0, 2), "two words each, with no original": (2, 2)}
    planted = [(name, words) for index, name in enumerate(cases) for words in originals[index :: len(cases)]]
    ones, others = (
        as_documents([editor.edit(words, cases[name][side]) for name, words in planted]) for side in (0, 1)
    )
    numbers = np.array(near_copies(ones + others + rest))
    grouped = numbers[: len(ones)] == numbers[len(ones) : 2 * len(ones)]
    held = Seen.of_texts(ones + rest).holds(others)
    has_bands = np.array([all(is_long(words_of(d)) for d in pair) for pair in zip(ones, others, strict=True)])
    for name in cases:
        case = np.array([name == its_name for its_name, _ in planted])
        print(
            f"  {name}: grouped {grouped[case].sum()} of {case.sum()}; "
            f"seen {held[case & has_bands].sum()} of the {has_bands[case].sum()} long enough"
        )


def leak(editor: Editor) -> None:
    """Three copies of each text share a label that a coin chose, so an honest accuracy is 0.5."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    def hits(train: list[Document], held: list[Document], *_: object) -> np.ndarray:
        model = make_pipeline(TfidfVectorizer(analyzer=words_of), LinearSVC())
        return model.fit(train, [d.labels[0] for d in train]).predict(held) == [d.labels[0] for d in held]

    originals = editor.originals[:PLANTED]
    labels = [label for label in editor.draw.choices("ab", k=len(originals)) for _ in range(3)]
    plain = as_documents([editor.edit(words, count) for words in originals for count in range(3)], labels)
    for name, documents in (("ungrouped", plain), ("grouped", with_groups(plain))):
        by_folds = np.concatenate([hits(*split) for split in split_folds(documents, 5, 0)]).mean()
        held_out = hits(*hold_out(documents, 0.2, 0)).mean()
        print(f"coin-toss labels, {name}: folds {by_folds:.3f}, held out {held_out:.3f}")


def against_sklearn(rows: int, draw: random.Random) -> None:
    """Patients of about three rows, with ten unequal labels mixed among them."""
    from sklearn.model_selection import StratifiedGroupKFold

    labels = draw.choices("abcdefghij", [1 / rank**2 for rank in range(1, 11)], k=rows)
    groups = [str(draw.randrange(rows // 3)) for _ in labels]
    documents = [
        Document("", ("",), (label,), group=group) for label, group in zip(labels, groups, strict=True)
    ]
    totals = Counter(labels)
    for name, split in (
        ("folds", lambda: folds(documents, 5, 0)),
        (
            "StratifiedGroupKFold",
            lambda: [f for _, f in StratifiedGroupKFold(5).split(labels, labels, groups)],
        ),
    ):
        started = time.process_time()
        counts = [Counter(labels[index] for index in fold) for fold in split()]
        worst = max(abs(5 * fold[label] / total - 1) for fold in counts for label, total in totals.items())
        print(
            f"  {name}: {time.process_time() - started:.1f} CPU s, a label's share off by at most {worst:.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--rows", type=int, nargs="*", default=[20_000, 200_000])
    for flag in ("--memory", "--recall", "--leak", "--against-sklearn"):
        parser.add_argument(flag, action="store_true")
    arguments, draw = parser.parse_args(), random.Random(0)
    real = arguments.texts.read_text(encoding="utf-8").splitlines()
    near_copies(as_documents(["loads", "SciPy"]))
    for rows in arguments.rows:
        texts = fill(real, rows, draw)
        documents = as_documents(texts)
        print(f"{rows:,} rows, {min(rows, len(real)):,} from the file")
        cost("with_groups", partial(with_groups, documents), arguments.memory)
        cost("Seen.of_texts", partial(Seen.of_texts, documents), arguments.memory)
        if arguments.recall:
            recall(texts, Editor(texts, draw))
        if arguments.against_sklearn:
            against_sklearn(rows, draw)
    if arguments.leak:
        leak(Editor(real, draw))


if __name__ == "__main__":
    main()
