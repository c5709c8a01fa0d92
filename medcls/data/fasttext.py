"""fastText's training files: a text a line, with `__label__name` for each of its labels."""

import re
from collections.abc import Iterable, Iterator

from medcls.data.columns import Row

LABEL = re.compile(r"(?<!\S)__label__(\S+?)(?:\s?,)?(?!\S)")  # some files put a comma after the label


def fasttext_rows(lines: Iterable[str], name: str) -> Iterator[tuple[str, Row]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = LABEL.findall(line)
            label = labels if len(labels) > 1 else "".join(labels)
            yield f"{name}, line {number}", {"text": LABEL.sub("", line).strip(), "label": label}
