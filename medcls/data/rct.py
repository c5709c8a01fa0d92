"""The PubMed RCT format: `###id`, then a line `LABEL<tab>sentence` for each sentence."""

import sys
from collections.abc import Iterable, Iterator

from medcls.data.document import Document
from medcls.data.streams import MAX_RECORD, too_long
from medcls.errors import MedclsError

MAX_LABEL = 60  # characters; anything longer is a sentence in the label's place


def read_rct(lines: Iterable[str], name: str) -> Iterator[Document]:
    """One abstract for each `###` line; blank lines mean nothing, so the last may be missing."""
    id_, start, count, size = "", 0, 0, 0
    sentences: list[str] = []
    labels: list[str | None] = []

    def abstract() -> Document:
        return Document(
            id_ or str(count),
            tuple(sentences),
            tuple(labels),
            is_abstract=True,
            origin=f"{name}, line {start}",
        )

    for number, line in enumerate(lines, 1):
        label, tab, sentence = line.partition("\t")
        label, sentence = label.strip(), sentence.strip()
        if label.startswith("###"):
            if start:
                yield abstract()
            id_, start, count, sentences, labels = label[3:].strip(), number, count + 1, [], []
            size = 0
        elif sentence and start:
            if len(label) > MAX_LABEL or label.startswith('"'):
                raise MedclsError(f"{name}, line {number}: the label must come first, and without quotes.")
            if "\t" in sentence:
                raise MedclsError(f"{name}, line {number} has a second tab. Keep only `LABEL<tab>sentence`.")
            if (size := size + len(line)) > MAX_RECORD:
                raise too_long(f"{name}, line {start}")
            sentences.append(_unquoted(sentence) if sentence[0] == '"' else sentence)
            labels.append(sys.intern(label) or None)  # millions of sentences share five strings
        elif label or sentence:
            problem = "has no sentence after its label" if tab and start else "is not `LABEL<tab>sentence`"
            raise MedclsError(f"{name}, line {number} {problem} under a `###id` line. Correct or remove it.")
    if start:
        yield abstract()


def _unquoted(sentence: str) -> str:
    """Undo the quotes that a spreadsheet puts around a cell with a comma or a quote in it."""
    inner = sentence[1:-1]
    if sentence.endswith('"') and ("," in inner or '""' in inner) and '"' not in inner.replace('""', ""):
        return inner.replace('""', '"').strip()
    return sentence
