"""Writing predictions: JSON here, tables in `spreadsheets`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from medcls.data.document import Prediction
from medcls.data.spreadsheets import write_table
from medcls.errors import MedclsError
from medcls.files import atomic

SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx")


def as_record(prediction: Prediction) -> dict[str, Any]:
    """A prediction as JSON: `{id, text, label, score}`, or for an abstract `{id, sentences}`."""
    document = prediction.document
    scored = [
        {"text": text, "label": label, "score": round(float(score), 6)}
        for text, label, score in zip(document.segments, prediction.labels, prediction.scores, strict=True)
    ]
    if not document.is_abstract:
        return {"id": document.id, **(scored[0] if scored else {"text": "", "label": None, "score": None})}
    for sentence, heading in zip(scored, document.headings, strict=False):
        if heading:
            sentence["heading"] = heading
    known = {key: value for key in ("title", "pmid", "doi") if (value := getattr(document, key))}
    return {"id": document.id, **known, "sentences": scored}


def write_predictions(predictions: Iterable[Prediction], path: Path | None) -> None:
    """Write in the format of `path`'s suffix, whole or not at all; None is JSON Lines on stdout."""
    if path is None:
        sys.stdout.flush()
        for index, prediction in enumerate(predictions):
            sys.stdout.buffer.write(_encode(as_record(prediction)) + b"\n")  # UTF-8 whatever the locale
            if not index:  # the first answer does not wait for a buffer to fill
                sys.stdout.buffer.flush()
        sys.stdout.buffer.flush()
        return
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES or path.is_dir():
        raise MedclsError(f"Cannot write {path}. Name a file that ends in one of {', '.join(SUFFIXES)}.")
    with atomic(path) as scratch:
        if suffix in (".jsonl", ".json"):
            _write_json(map(as_record, predictions), scratch, array=suffix == ".json")
        else:
            write_table(((as_record(item), item.document.columns) for item in predictions), scratch)


def write_submission(predictions: Iterable[Prediction], path: Path) -> None:
    """Write CBLUE's submission file: the test file's own records, each with its `label`."""

    def records() -> Iterator[dict[str, Any]]:
        for prediction in predictions:
            record = as_record(prediction)
            row = prediction.document.columns or {"id": record["id"], "text": record["text"]}
            yield {**row, "label": record["label"]}

    with atomic(path) as scratch:
        _write_json(records(), scratch, array=True)


def _write_json(records: Iterable[dict[str, Any]], path: Path, *, array: bool) -> None:
    with path.open("wb") as file:
        if array:
            file.write(b"[")
            file.writelines(
                (b",\n" if index else b"\n") + _encode(item) for index, item in enumerate(records)
            )
            file.write(b"\n]\n")
        else:
            file.writelines(_encode(record) + b"\n" for record in records)


def _encode(record: dict[str, Any]) -> bytes:
    text = json.dumps(record, ensure_ascii=False, default=str)
    for separator in "\x85\u2028\u2029":  # some readers of JSON Lines take these for line ends
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode(errors="backslashreplace")
