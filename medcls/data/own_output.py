"""Recognising the columns that medcls added to a file, so that it never learns from its own answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from medcls.data.columns import Row, column_values
from medcls.data.document import CUT, UNREADABLE

DECIMALS = 6  # of a score
LABEL = re.compile(r"(predicted_)*labels?")
SCORE = re.compile(r"(predicted_)*scores?")
PREFIXED = re.compile(r"(predicted_)+(label|score)s?|(medcls_)+(note|heading|sentence_number)")
MARKS = re.compile(r"[;|,、#，；]")


@dataclass(frozen=True)
class OwnOutput:
    columns: Sequence[str]
    labels: Sequence[str]  # those of them that hold labels
    rivals: Sequence[str]  # the other columns that hold the same labels


def own_output(rows: Sequence[Row], names: Sequence[str]) -> OwnOutput:
    """A plain `label` is medcls's when a column of medcls's scores follows it."""
    own = [name for name in names if PREFIXED.fullmatch(name)]
    if not own and not any(map(SCORE.fullmatch, names)):
        return OwnOutput((), (), ())
    values = column_values(rows, names)
    others = [name for name in names if name not in own and not SCORE.fullmatch(name)]
    label = None
    for name in names:
        if LABEL.fullmatch(name):
            label = name
        elif label and SCORE.fullmatch(name):
            scores = _probabilities(rows, name)
            # Other people's scores are seldom rounded to just this many places. A spreadsheet may round
            # ours further, and then the sign is a second column of the same labels.
            is_ours = scores and all(score == round(score, DECIMALS) for score in scores)
            is_fine = any(score != round(score, 3) for score in scores)
            if name in own or (is_ours and (is_fine or label in own or _rivals(values, label, others))):
                own += [label, name]
            label = None
    labels = [name for name in names if name in own and LABEL.fullmatch(name)]
    if labels and "sentence_number" in names:
        own += ["sentence_number", "heading"]
    if labels and values.get("note") and set(values["note"]) <= {CUT, UNREADABLE}:
        own.append("note")
    others = [name for name in others if name not in own]
    rivals = dict.fromkeys(rival for label in labels for rival in _rivals(values, label, others))
    return OwnOutput(own, labels, list(rivals))


def has_scored_sentences(rows: Sequence[Row], column: str) -> bool:
    cells = (row.get(column) for row in rows)
    sentences = (sentence for cell in cells if isinstance(cell, list) for sentence in cell)
    return any(isinstance(sentence, dict) and "score" in sentence for sentence in sentences)


def _probabilities(rows: Sequence[Row], column: str) -> list[float]:
    """The numbers of a column; none if it holds anything but probabilities."""
    numbers = []
    for cell in (row.get(column) for row in rows):
        for part in cell.values() if isinstance(cell, dict) else str("" if cell is None else cell).split("|"):
            if text := str(part).strip().replace(",", "."):
                try:
                    numbers.append(round(float(text.removesuffix("%")) / (100 if "%" in text else 1), 12))
                except ValueError:
                    return []
    return numbers if all(0 <= number <= 1 for number in numbers) else []


def _rivals(values: dict[str, list[str]], label: str, others: Sequence[str]) -> list[str]:
    def parts(column: str) -> list[str]:
        return [
            re.sub(r"\.0+$", "", part.strip(" []'\""))
            for cell in values[column]
            for part in MARKS.split(cell)
        ]

    known, order = set(parts(label)), list(values)
    if all(map(str.isdecimal, known)):  # any column may hold 0 and 1, so only one added since counts
        others = [name for name in others if order.index(name) > order.index(label)]
    return [
        name
        for name in others
        if name != label and 3 * sum(part in known for part in parts(name)) > len(parts(name))
    ]
