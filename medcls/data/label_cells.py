"""Whether a column gives each text one label or several, and the labels in each of its cells."""

import ast
import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from medcls.data.labels import label_key
from medcls.data.options import LISTS, NONE, ReadOptions, option
from medcls.data.records import cell_text
from medcls.errors import MedclsError

log = logging.getLogger(__name__)

MARKS = "|;#、\n,"
SELDOM_IN_NAMES = "|;"
OTHER_WIDTH = {"|": "｜", ";": "；", "#": "＃", ",": "，", "、": "､"}
NO_LABEL = ("-", "－", "–", "—")
FAILED_FORMULAS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!")  # nobody chose these as labels
QUOTED = r"""'(?:[^'\\\n]|\\['\\])*'|"[^"\\\n]*\""""
PYTHON_LIST = re.compile(rf"[\[({{](?:\s*(?:{QUOTED}),?)+\s*[\])}}]")  # NumPy prints it without commas

Cell = str | tuple[str, ...]


class LabelCells:
    """Reads the cells of a label column. How is settled by the options, or else by the whole column."""

    def __init__(self, values: Iterable[tuple[str, Any]], name: str, options: ReadOptions) -> None:
        """`values` has each cell with its origin."""
        self._keeps_whole = options.label_separator == NONE
        places: dict[Cell, str] = {}
        for origin, value in values:
            places.setdefault(_hashable(value, origin), origin)
        cells = {raw: self._cell(raw) for raw in places}
        texts = {cell: places[raw] for raw, cell in cells.items() if cell and isinstance(cell, str)}
        lists = {cell: places[raw] for raw, cell in cells.items() if isinstance(cell, tuple)}
        told = options.asked("label_separator") or options.trained("label_separator")
        for_one_label_model = options.familiar is not None and not told
        if told == (NONE,) or for_one_label_model:
            self.marks, self.several = [], False
        elif options.label_separator:
            self.marks, self.several = list(told), True
        else:
            marks = [mark for mark in told if mark != LISTS]
            in_use = any(_split(text, marks) != [text] for text in texts)
            self.marks = marks if in_use else _evident_marks(texts, ask=not told) or marks
            self.several = bool(told or self.marks) or any(len(items) != 1 for items in lists)
            if self.several and not told:
                between = " and ".join(map(repr, self.marks))
                how = f"with {between} between" if between else "in a list"
                log.info("%s: each text has several labels, %s", name, how)
        self._labels = {raw: self._read(raw, cell, places[raw]) for raw, cell in cells.items()}

    @property
    def separator(self) -> str | list[str]:
        """As `ReadOptions.familiar` has it."""
        if len(self.marks) > 1:
            return self.marks
        return self.marks[0] if self.marks else LISTS if self.several else NONE

    def __call__(self, value: Any, origin: str) -> tuple[tuple[str, ...], bool]:
        """`Document.labels` and `Document.several_labels` for one of the column's cells."""
        labels = self._labels[_hashable(value, origin)]
        return labels or (), self.several and labels is not None

    def _cell(self, raw: Cell) -> Cell:
        if isinstance(raw, tuple):
            return raw
        text = cell_text(raw, "")
        return text if self._keeps_whole or (items := _as_list(text)) is None else items

    def _read(self, raw: Cell, cell: Cell, origin: str) -> tuple[str, ...] | None:
        """None for a blank cell."""
        if cell == "" or cell in FAILED_FORMULAS:
            return None
        if not self.several:
            if isinstance(cell, tuple) and len(cell) > 1 and isinstance(raw, tuple):
                raise MedclsError(
                    f"{origin} has several labels, where each text is to have one. Give it one."
                )
            return (cell,) if isinstance(cell, str) else cell if len(cell) < 2 else (str(raw).strip(),)
        if isinstance(cell, str):
            return () if cell in NO_LABEL else tuple(sorted(set(_split(cell, self.marks))))
        if len(cell) > len(set(cell)) and all(label_key(item) in ("0", "1") for item in cell):
            raise MedclsError(f"{origin} has a list of zeros and ones. List the names of its labels instead.")
        return tuple(sorted(set(cell)))


def _hashable(value: Any, origin: str) -> Cell:
    if isinstance(value, list):
        return tuple(text for item in value if (text := cell_text(item, origin)))
    return value if isinstance(value, str) else cell_text(value, origin)


def _as_list(text: str) -> tuple[str, ...] | None:
    """The items of a JSON or Python list that was saved as text."""
    items = None
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            items = json.loads(text)
    if items is None and PYTHON_LIST.fullmatch(text):
        items = [ast.literal_eval(item) for item in re.findall(QUOTED, text)]
    if items is None or any(isinstance(item, list | dict) for item in items):
        return None
    return tuple(_hashable(items, ""))


def _split(text: str, marks: Sequence[str]) -> list[str]:
    if not marks:
        return [text]
    if re.fullmatch(r"\[[^\[\]]*\]", text):
        text = text[1:-1]
    forms = [*marks, *(b for pair in OTHER_WIDTH.items() if set(pair) & set(marks) for b in pair)]
    return [label for part in re.split("|".join(map(re.escape, forms)), text) if (label := part.strip())]


def _evident_marks(places: dict[str, str], *, ask: bool) -> list[str]:
    """The marks that stand between labels. People who share a sheet may each use their own."""
    marks: list[str] = []
    for mark in MARKS:
        pieces = {piece: origin for text, origin in reversed(places.items()) for piece in _split(text, marks)}
        parts = {piece: tuple(map(label_key, _split(piece, [mark]))) for piece in pieces}
        separates = _separates(set(parts.values()), mark)
        if separates:
            marks.append(mark)
        elif separates is None and ask:
            piece = next(piece for piece in reversed(pieces) if len(parts[piece]) > 1)
            raise MedclsError(
                f"{pieces[piece]}: cannot tell whether {piece[:60]!r} is one label or several. Give "
                f"{option('label_separator')} the mark between labels, or `{NONE}` to keep cells whole."
            )
    return marks


def _separates(cells: Collection[tuple[str, ...]], mark: str) -> bool | None:
    """Whether the parts of these distinct cells are labels in their own right; None in doubt.

    The parts of one name keep their places, as in "Anaemia, unspecified" and "Asthma, unspecified".
    A label also stands alone, or comes first in one cell and later in another.
    """
    joined = [cell for cell in cells if len(cell) > 1]
    if not joined:
        return False
    moving = {cell[0] for cell in joined} & {part for cell in joined for part in cell[1:]}
    free = moving | {cell[0] for cell in cells if len(cell) == 1}
    counts = Counter(part for cell in cells for part in set(cell))
    met_again = {part for part, count in counts.items() if count > 1}
    if not any(free.intersection(cell) for cell in joined):
        return None if mark in SELDOM_IN_NAMES else False
    if mark in SELDOM_IN_NAMES:
        return True
    if mark == "," and not all(met_again.intersection(cell) for cell in joined):
        return None  # some commas are between labels, and some may be inside a name
    labels = met_again if moving else free
    return 2 * sum(labels.issuperset(cell) for cell in joined) >= len(joined) or None
