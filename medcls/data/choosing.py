"""Which column holds the text, the label and the rest: by option, then by name, then by content."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence

from medcls.data import columns as known
from medcls.data.columns import (
    FEW_ROWS,
    UNNAMED,
    Columns,
    Labels,
    Row,
    column_values,
    count_words,
    find,
    is_category,
    is_prose,
    repeats,
)
from medcls.data.fields import evident_sets, match_fields, missing_fields, without_titles
from medcls.data.identifiers import group_columns, id_column
from medcls.data.options import NONE, ReadOptions, option
from medcls.data.own_output import GUESS, has_scored_sentences, own_output
from medcls.data.sheet_rows import hidden_columns
from medcls.data.tables import SAMPLE_ROWS
from medcls.errors import MedclsError, NoLabelColumn

log = logging.getLogger(__name__)

DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]\d{4}")
REMARKS = re.compile(r"(notes?|comments?|remarks?|备注|说明|unnamed: \d+|column \d+)", re.IGNORECASE)
ABOUT_A_RECORD = re.compile(r"(.*[\s_)-])?(id|year|volume|issue|language|copyright)|年份?", re.IGNORECASE)
LABEL_LIKE = re.compile(r"label|gold|truth|标签|标注", re.IGNORECASE)


def choose_columns(
    rows: Sequence[Row], name: str, options: ReadOptions, *, abstracts: bool, labels: Labels
) -> Columns:
    """Choose from a sample of `rows`; where the content leaves doubt, ask rather than guess."""
    table = _Table(rows, name, options)
    is_training = labels != "ignored" and options.familiar is None
    asked_texts = table.asked("text_column")
    asked_label = None if labels == "ignored" else table.asked_label()
    table.take(*asked_texts, asked_label)
    groups = table.groups(has_label=bool(asked_label or find(table.free, known.LABEL)))
    id_ = next(iter(table.asked("id_column")), None) or id_column(rows, table.free)
    table.take(id_, *groups, *(column for column in table.free if find([column], known.ID)))

    if len(options.trained("text_column")) > 1 and not abstracts:
        texts = table.trained_texts(asked_texts, labels)
    else:
        chosen = asked_texts or table.texts(abstracts, labels, several=is_training)
        texts = {column: column for column in chosen}
    table.take(*texts.values())

    text = Columns(texts).text
    label, sentence_label, predicted = asked_label, None, table.own.labels
    if text == "sentences":  # they can carry their own labels
        if has_scored_sentences(rows, text) and not options.label_column:
            predicted = ["label"]
        else:
            sentence_label = options.label_column or "label"
    if labels != "ignored" and not (label or options.label_column):
        label = table.label(text, labels)
    if labels == "required" and not (label or sentence_label):
        raise table.no_labels(predicted)
    table.take(label)
    title = find(table.names, known.TITLE)
    if labels == "required" and is_training and text != "sentences":
        table.name_unread_prose(title)
    pmid, doi = find(table.names, known.PMID), find(table.names, known.DOI)
    return Columns(texts, label, id_, table.group(groups), title, pmid, doi, sentence_label, predicted)


class _Table:
    """The columns of a file. Each is `free` until it is taken for a part; medcls's own never are."""

    def __init__(self, rows: Sequence[Row], name: str, options: ReadOptions) -> None:
        self.rows, self.name, self.options = rows, name, options
        self.names = list(dict.fromkeys(column for row in rows for column in row))
        self.own = own_output(rows, self.names)
        self.free = [column for column in self.names if column not in self.own.columns]
        self.text_is_sure = True

    def take(self, *columns: str | None) -> None:
        taken = set(columns)
        self.free = [column for column in self.free if column not in taken]

    def _shown(self) -> list[str]:
        """The free columns that may be guessed at. What a sheet hides, such as names, is not among them."""
        hidden = set(hidden_columns(self.rows[0]))
        return [column for column in self.free if column not in hidden]

    def refuse(self, problem: str, field: str) -> MedclsError:
        listed = ", ".join(repr(column[:40]) for column in self.names[:30])
        return MedclsError(
            f"{self.name}: {problem}. Its columns are {listed}; choose one with {option(field)}."
        )

    def asked(self, field: str) -> list[str]:
        columns = []
        for asked in self.options.asked(field):
            if not (column := asked if asked in self.names else find(self.names, [asked])):
                raise self.refuse(f"there is no column {asked!r}", field)
            columns.append(column)
        return list(dict.fromkeys(columns))

    def named(self, field: str, names: Iterable[str]) -> str | None:
        return find(self.free, [*self.options.trained(field), *names])

    def asked_label(self) -> str | None:
        if "sentences" in self.names and not find(self.names, self.options.asked("label_column")):
            return None  # it is a key of each sentence
        return next(iter(self.asked("label_column")), self.own.reviewed)

    def groups(self, has_label: bool) -> list[str]:
        """The columns that say whose a row is. They are neither text nor label, even with grouping off."""
        asked = self.options.group_column
        if asked and asked != NONE and asked not in self.options.trained("group_column"):
            return self.asked("group_column")
        if familiar := self.named("group_column", ()):
            return [familiar]
        trained = [*self.options.trained("text_column"), *self.options.trained("label_column")]
        candidates = [column for column in self.free if not find([column], trained)]
        return group_columns(self.rows, candidates, has_label=has_label)

    def group(self, groups: Sequence[str]) -> str | None:
        if self.options.group_column:
            return None if self.options.group_column == NONE else next(iter(groups), None)
        values = column_values(self.rows, groups)
        varied = [column for column in groups if len(set(values[column])) > (len(values[column]) > 1)]
        repeating = [column for column in varied if len(set(values[column])) < len(values[column])]
        return next(iter(repeating or varied), None)

    def texts(self, abstracts: bool, labels: Labels, *, several: bool) -> list[str]:
        """With `several`, a title comes with its abstract, and one of a pair with the other."""
        names = (*known.ABSTRACT, *known.TEXT) if abstracts else (*known.TEXT, *known.ABSTRACT)
        text = self.named("text_column", ("sentences", *names))
        for members in evident_sets(self.free) if several else ():
            values = column_values(self.rows[:SAMPLE_ROWS], members).values()
            hold_text = all(
                any(map(count_words, cells)) and len(set(cells)) > (len(cells) > 2) for cells in values
            )
            if hold_text and (text is None or text in members):
                return members
        text = text or self._inferred_text(labels)
        title = find(self.free, known.TITLE) if several and find([text], known.ABSTRACT) else None
        is_split = any(isinstance(row.get(text), list) for row in self.rows[:SAMPLE_ROWS])
        return [title, text] if title and not is_split else [text]

    def trained_texts(self, asked: Sequence[str], labels: Labels) -> dict[str, str | None]:
        """The column for each text of a model that reads several."""
        names = self.options.trained("text_column")
        matched = match_fields(names, asked or self.free, by_position=bool(asked))
        if len(without_titles(names)) == 1 and len(asked) < 2:  # a title, and one text by any name
            title = find(self.free, known.TITLE)
            self.take(title)
            found = [
                column for column in matched.values() if column and find([column], [*names, *known.ABSTRACT])
            ]
            body = list(asked) or without_titles(found) or self.texts(True, labels, several=False)
            matched = match_fields(names, [title, *body] if title else body, by_position=False)
        unused = [column for column in asked if column not in matched.values()]
        if (missing := missing_fields(matched)) or unused:
            lack = f"there is no column for {missing[0]!r}" if missing else f"{unused[0]!r} is one too many"
            reads = ", ".join(map(repr, names))
            raise self.refuse(f"the model reads the texts {reads}, and {lack}", "text_column")
        return matched

    def _inferred_text(self, labels: Labels) -> str:
        label = self.named("label_column", known.LABEL)
        candidates = column_values(self.rows, (column for column in self._shown() if column != label))
        text = _evident_text(candidates)
        # A column of categories is what remains of a file that has lost its text column.
        if text is None or (labels == "ignored" and len(self.names) > 1 and is_category(candidates[text])):
            raise self.refuse("cannot tell which column holds the text", "text_column")
        if empty := _empty_rival(candidates, text):
            raise self.refuse(f"the text could be {text!r}, or {empty!r}, which is empty", "text_column")
        self.text_is_sure = is_prose(candidates[text])  # else, where nothing repeats, it may be the label
        log.info("%s: taking the text from column %r", self.name, text)
        return text

    def label(self, text: str, labels: Labels) -> str | None:
        if guesses := [name for name in self.names if name.startswith(GUESS)]:  # and its partner has gone
            if labels == "required":
                raise self.refuse(f"there is no column {guesses[0].removeprefix(GUESS)!r}", "label_column")
            return None
        if self.own.labels:
            return self._label_beside_predictions()
        if label := self.named("label_column", known.LABEL):
            return label
        # A reference manager's export has columns that repeat, such as the year, and none is a label.
        if text == "sentences" or (labels != "required" and find([text], known.ABSTRACT)):
            return None
        values = column_values(self.rows, self._shown())
        label = _evident_label(values, need_not_repeat=labels == "required" and self.text_is_sure)
        if label and ABOUT_A_RECORD.fullmatch(label):
            return None
        if label and (unfilled := _unfilled_rival(values, label)):
            if labels != "required":
                return None
            problem = f"the labels could be {label!r}, or {unfilled!r}, which has yet to be filled in"
            raise self.refuse(problem, "label_column")
        if label:
            log.info("%s: taking the labels from column %r", self.name, label)
        return label

    def _label_beside_predictions(self) -> str | None:
        """The person's own column: the one that holds the same labels as medcls's, or is named for labels."""
        if familiar := self.named("label_column", ()):
            return familiar
        values = column_values(self.rows, self.free)
        candidates = [
            column for column in self.free if column in self.own.rivals or LABEL_LIKE.search(column)
        ]
        if len(candidates) > 1:
            candidates = [column for column in candidates if values[column]]
        if candidates:
            return candidates[0] if len(candidates) == 1 else None
        label = find(self.free, known.LABEL)
        return None if label is None or _unfilled_rival(values, label) else label

    def no_labels(self, predicted: Sequence[str]) -> MedclsError:
        problem = "cannot tell which column holds the labels"
        if predicted:
            problem += (
                f". {predicted[-1]!r} holds medcls's own predictions, which count as labels only if "
                f"you name them: once you have checked them, use data.label_column={predicted[-1]}"
            )
        return NoLabelColumn(str(self.refuse(problem, "label_column")))

    def name_unread_prose(self, title: str | None) -> None:
        values = column_values(self.rows[:SAMPLE_ROWS], self.free)
        for column, cells in values.items():
            if cells and (column == title or is_prose(list(set(cells))) or _is_phrases(cells)):
                log.warning(
                    "%s: column %r holds text too, and is left out. To read it, name each text with %s.",
                    *(self.name, column, option("text_column")),
                )


def _is_phrases(cells: Sequence[str]) -> bool:
    """Too short for prose and too varied for a category, as a chief complaint is."""
    different = set(cells)
    return len(different) > 5 and sum(map(count_words, different)) >= 3 * len(different)


def _empty_rival(columns: Mapping[str, list[str]], text: str) -> str | None:
    """A named column with nothing in it. To the right of real prose it is a place for notes or labels."""
    names = list(columns)
    rivals = names[: names.index(text)] if is_prose(columns[text]) else names
    return next((name for name in rivals if not columns[name] and not UNNAMED.fullmatch(name)), None)


def _unfilled_rival(columns: Mapping[str, list[str]], label: str) -> str | None:
    """A column that is empty, or has only a few short entries so far."""
    for name, values in columns.items():
        is_sparse = 4 * len(values) <= len(columns[label]) and not (values and is_prose(values))
        if is_sparse and name != label and not REMARKS.fullmatch(name):
            return name
    return None


def _evident_text(columns: Mapping[str, list[str]]) -> str | None:
    """The column with far more to read than any other, counting a repeated value once."""
    words = {column: sum(map(count_words, set(values))) for column, values in columns.items()}
    ranked = sorted((column for column in words if words[column]), key=words.__getitem__, reverse=True)
    for rival in ranked[1:]:
        if is_prose(columns[rival]) or 2 * words[rival] > words[ranked[0]]:
            return None
    return ranked[0] if ranked else None


def _evident_label(columns: Mapping[str, list[str]], need_not_repeat: bool) -> str | None:
    """The only column whose values repeat, dates aside. A constant one counts only when it is alone."""
    repeating = [name for name, values in columns.items() if repeats(values) and not DATE.match(values[0])]
    candidates = [name for name in repeating if len(set(columns[name])) > 1] or repeating
    if need_not_repeat and len(columns) == 1 and not candidates:
        candidates = [name for name, values in columns.items() if 0 < len(values) <= FEW_ROWS]
    return candidates[0] if len(candidates) == 1 else None
