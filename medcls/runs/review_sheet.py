"""review.xlsx: the training table with the model's guesses, to be filled in and trained on again.

It keeps the cells' values, their number formats and hidden columns. Hidden rows are shown.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from medcls.data import Document, as_record, unify_labels
from medcls.data.columns import find
from medcls.data.formats import open_source
from medcls.data.own_output import FIRST_ROW, GUESS, REASON, SURENESS, is_of_review
from medcls.data.reading import usable
from medcls.data.records import HAN
from medcls.data.sheet_rows import XLSX_ROWS, ColumnLook, SavedCell, look_of
from medcls.data.spreadsheets import answer_cells, flat
from medcls.errors import MedclsError
from medcls.files import DiskFull, atomic
from medcls.fitting.members import Member
from medcls.inference import Model
from medcls.review import MISTAKE, SHOWN, WORTH, Answered, Entry, review, unseen_answers
from medcls.runs.folder import REVIEW, keep_edited_review, note_review
from medcls.runs.splits import read_options
from medcls.targets import Answers
from medcls.training.plan import Plan

logger = logging.getLogger(__name__)

WIDTH, TEXT_WIDTH, REASON_WIDTH = 20, 70, 60  # in characters


def table_to_review(plan: Plan) -> Path | None:
    """The user's own file of texts, if it can be read again."""
    data = plan.recipe.data
    file = data.train or (data.unlabelled if plan.splits.only_names else None)
    return file if file and file.is_file() and plan.recipe.review and not plan.target.abstracts else None


def write_review(
    model: Model, answers: Answers, members: Mapping[str, Member], plan: Plan, folder: Path
) -> dict[str, int] | None:
    """How many rows it has of each kind. The table is read anew, so labels added during the run are in it."""
    if not (file := table_to_review(plan)):
        return None
    try:
        return _write(model, unseen_answers(plan, answers, members), plan, file, folder)
    except DiskFull:
        raise
    except MedclsError as error:  # which must not cost the model its report
        logger.warning("There is no new %s. %s", REVIEW, error)
        return None


def _write(model: Model, unseen: Answered, plan: Plan, file: Path, folder: Path) -> dict[str, int] | None:
    from medcls.data.xlsx_output import XLSX_CELL, Form, write_xlsx  # openpyxl is slow to import

    keep_edited_review(plan.recipe.out or folder)
    chosen = {
        part: name for part in ("text_column", "label_column") if (name := plan.splits.columns.get(part))
    }
    options, only_names = replace(read_options(plan.recipe.data), **chosen), plan.splits.only_names
    with open_source(
        file, options, abstracts=False, labels="optional" if only_names else "required", whole=True
    ) as source:
        if not source.columns:
            return None
        records, texts, label = list(source.documents), source.columns.texts.values(), source.columns.label
    longest = max(len(str(cell)) for record in records for cell in record.columns.values())
    if len(records) >= XLSX_ROWS or longest > XLSX_CELL:
        raise MedclsError(
            f"{file} does not fit xlsx, which holds {XLSX_ROWS:,} rows and {XLSX_CELL:,} characters a cell."
        )
    documents = unify_labels(next(iter(usable([record])), record) for record in records)
    shown = {
        row for row, d in enumerate(documents) if str(d.columns.get(REASON)).startswith((MISTAKE, SHOWN))
    }
    with plan.lent_to(model.scorer):
        entries = review(model, documents, unseen, shown)

    names = [name for name in {n: None for d in documents for n in d.columns} if not is_of_review(name)]
    if not label:  # a column that has that name holds something else, such as medcls's own predictions
        names.append(
            label := next(name for name in ("my_" * n + "label" for n in count()) if not find(names, [name]))
        )
    after = names.index(label) + 1  # the guess stands beside the cell that it is for
    names = [*names[:after], GUESS + label, SURENESS, REASON, *names[after:], FIRST_ROW]
    widths = dict.fromkeys(texts, TEXT_WIDTH) | {REASON: REASON_WIDTH}
    looks = look_of(documents[0].columns).columns
    columns = {name: looks.get(name) or ColumnLook(widths.get(name, WIDTH), False) for name in names}
    form = Form(plan.recipe.data.sheet or "review", after - 1, model.manifest.labels)
    with atomic(folder / REVIEW) as scratch:
        rows = ((row, False) for row in _rows(documents, entries, columns, label))
        write_xlsx(rows, dict(enumerate(columns.values())), scratch, form)
    note_review(folder)
    return {
        "mistakes": sum(entry.reason.startswith(MISTAKE) for entry in entries),
        "to_label": sum(entry.reason.startswith(WORTH) for entry in entries),
        "unscored": sum(bool(documents[entry.row].segments) and not entry.prediction for entry in entries),
        "picked": sum(d.is_labelled and str(d.columns.get(REASON)).startswith(WORTH) for d in documents),
    }


def _rows(
    documents: Sequence[Document], entries: Sequence[Entry], columns: Mapping[str, ColumnLook], label: str
) -> Iterator[Sequence[Any]]:
    yield list(columns)
    is_first = not any(FIRST_ROW in document.columns for document in documents)
    for row, prediction, reason in entries:
        own = documents[row].columns
        cells = {name: flat(value) for name, value in own.items()} | dict(look_of(own).cells)
        if isinstance(given := cells.get(label), str | None):  # or Excel would turn the label 01 into 1
            cells[label] = SavedCell(given or None, "@")
        answer = next(answer_cells(as_record(prediction))) if prediction else {}
        guess, sureness = (answer.get(key, answer.get(f"{key}s")) for key in ("label", "score"))
        cells |= {
            GUESS + label: guess,
            SURENESS: round(sureness, 2) if isinstance(sureness, float) else sureness,
            REASON: reason,
        }
        for name, look in columns.items() if reason else ():  # a row that is to be read shows all its text
            if isinstance(text := cells.get(name), str) and not look.hidden:
                size = len(text) + len(HAN.findall(text))  # a Han character is as wide as two letters
                cells[name] = SavedCell(
                    text, lines=1 + text.count("\n") + int(1.1 * size / (look.width or WIDTH))
                )
        yield [row + 1 if is_first and name == FIRST_ROW else cells.get(name) for name in columns]
