"""What `medcls check` says of the labels that are probably wrong."""

from collections.abc import Sequence
from pathlib import Path

from medcls.data import Document
from medcls.data.checks import RARE, Report
from medcls.data.folds import segment_count
from medcls.data.spreadsheets import write_table
from medcls.errors import MedclsError
from medcls.files import atomic
from medcls.fitting.suspects import Suspect, find_suspects, judged_labels

SUFFIXES = (".csv", ".tsv", ".xlsx")
SHOWN, TEXT_SHOWN = 10, 80
QUICK_WORK = 10_000_000  # characters × labels that take about ten seconds
LEAST_LABELS = 8  # with fewer, counting n-grams takes the time


def check_labels(report: Report, out: Path | None) -> str:
    """What `medcls check` says of a file's labels. With `out`, the whole ranking is written there."""
    documents = [document for document in report.documents if document.is_labelled and document.segments]
    if not judged_labels(documents):
        if out:
            raise MedclsError(
                f"{report.path} cannot be ranked: that takes {RARE} examples each of two "
                "labels. If its labels were not found, name them with --label-column."
            )
        return ""
    if not (out or _is_quick(documents)):
        return "possibly mislabelled: not searched, as the file is large; add --suspects OUT.csv"
    suspects = find_suspects(documents)
    if out:
        _write(suspects, out)
    return _summary(suspects, segment_count(documents))


def check_target(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise MedclsError(f"Cannot write {path}. Name a file that ends in one of {', '.join(SUFFIXES)}.")
    if path.exists():
        raise MedclsError(f"{path} exists. Write to another file.")


def _is_quick(documents: Sequence[Document]) -> bool:
    characters = sum(len(text) for document in documents for text in document.segments)
    labels = {label for document in documents for label in document.labels}
    return characters * max(len(labels), LEAST_LABELS) <= QUICK_WORK


def _summary(suspects: Sequence[Suspect], count: int) -> str:
    lines = [f"possibly mislabelled: TF-IDF disputes {len(suspects):,} of {count:,} labels"]
    for suspect in suspects[:SHOWN]:
        text = suspect.text[:TEXT_SHOWN] + "..." * (len(suspect.text) > TEXT_SHOWN)
        change = f"given {suspect.given}, suggested {suspect.suggested}"
        lines.append(f"  {suspect.score:.3f}  {suspect.place}: {change}: {text!r}")
    return "\n".join(lines)


def _write(suspects: Sequence[Suspect], path: Path) -> None:
    """As in the tables of `medcls predict`, `label` is the file's and `predicted_label` the model's."""
    check_target(path)
    records = (
        (
            {"label": suspect.suggested, "score": round(suspect.score, 6)},
            {"place": suspect.place, "id": suspect.document.id, "text": suspect.text, "label": suspect.given},
        )
        for suspect in suspects
    )
    with atomic(path) as scratch:
        write_table(records, scratch)
