"""Recognising the columns that medcls added to a file, so that it never learns from its own answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from medcls.data.columns import FEW_ROWS, Row, column_values
from medcls.data.document import CUT, UNREADABLE

DECIMALS = 6  # of a score
LABEL = re.compile(r"(predicted_)*labels?")
SCORE = re.compile(r"(predicted_)*scores?")
PREFIXED = re.compile(
    r"(predicted_)+(label|score)s?|(medcls_)+(note|explanation|heading|sentence_number|rank|probability_.+)"
)
PROBABILITY = "probability_"  # and a label: the name of that label's column
# The columns of review.xlsx. The first ends in the name of the column that a person fills in.
GUESS, SURENESS, REASON, FIRST_ROW = "medcls_guess_", "medcls_probability", "medcls_reason", "medcls_row"
MARKS = re.compile(r"[;|,、#，；]")


@dataclass(frozen=True)
class OwnOutput:
    columns: Sequence[str]
    labels: Sequence[str]  # those of them that hold labels
    rivals: Sequence[str]  # the other columns that hold the same labels
    reviewed: str | None  # in a review sheet, the person's labels


def is_of_review(name: str) -> bool:
    return name.startswith(GUESS) or name in (SURENESS, REASON, FIRST_ROW)


def own_output(rows: Sequence[Row], names: Sequence[str]) -> OwnOutput:
    """A plain `label` is medcls's when a column of medcls's scores follows it."""
    own = [name for name in names if PREFIXED.fullmatch(name) or is_of_review(name)]
    if not own and not any(map(SCORE.fullmatch, names)):
        return OwnOutput((), (), (), None)
    values = column_values(rows, names)
    others = [name for name in names if name not in own and not SCORE.fullmatch(name)]
    label = None
    for name in names:
        if LABEL.fullmatch(name):
            label = name
        elif label and SCORE.fullmatch(name):
            if name in own or _are_ours(_probabilities(rows, name), values, label, label in own, others):
                own += [label, name]
            label = None
    labels = [name for name in names if name in own and LABEL.fullmatch(name)]
    if labels and "sentence_number" in names:
        own += ["sentence_number", "heading"]
    if labels and (probabilities := [n for n in others if n.startswith(PROBABILITY) or n == "probabilities"]):
        own += [*probabilities, "rank"]
    if labels and values.get("note") and set(values["note"]) <= {CUT, UNREADABLE}:
        own.append("note")
    if labels and "explanation" in names[names.index(labels[0]) :]:
        own.append("explanation")
    others = [name for name in others if name not in own]
    rivals = dict.fromkeys(rival for label in labels for rival in _rivals(values, label, others))
    return OwnOutput(own, labels, list(rivals), next((name for name in names if GUESS + name in own), None))


def _are_ours(
    scores: Sequence[float],
    values: dict[str, list[str]],
    label: str,
    is_predicted: bool,
    others: Sequence[str],
) -> bool:
    """Other people's scores are seldom probabilities rounded to just as many places as ours.

    Where a spreadsheet has rounded them further, the sign is a second column of the same labels.
    """

    def places(score: float) -> int:
        return len(f"{score:.12f}".rstrip("0").partition(".")[2])

    most = max(map(places, scores), default=None)
    if most is None or most > DECIMALS:
        return False
    beat_chance = min(scores) * len(set(values[label])) >= 1
    is_fine = most >= DECIMALS - 1 or (most == DECIMALS - 2 and beat_chance) or set(scores) == {1}
    return is_fine or is_predicted or bool(_rivals(values, label, others))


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

    def is_rival(found: Sequence[str]) -> bool:
        is_few = len(set(found)) <= 2 * max(len(known), FEW_ROWS)
        return is_few and 10 * sum(part in known for part in found) > len(found)

    return [name for name in others if name != label and is_rival(parts(name))]
