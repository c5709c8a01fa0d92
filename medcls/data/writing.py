"""Writing predictions: JSON here, tables in `spreadsheets`, and RIS in `ris_output`."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from medcls.data.document import Document, Explanation, Prediction
from medcls.data.own_output import DECIMALS
from medcls.data.ris_output import write_ris
from medcls.data.spreadsheets import write_table
from medcls.errors import MedclsError
from medcls.files import atomic

WEIGHT_DECIMALS = 3
RIS_SUFFIX = ".ris"
SUFFIXES = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", RIS_SUFFIX)


def as_record(prediction: Prediction) -> dict[str, Any]:
    """A prediction as JSON: `{id, text, label, score}`, `{id, text, labels, scores}` or `{id, sentences}`."""
    document = prediction.document
    rank = {"rank": prediction.rank} if prediction.rank else {}
    probabilities = [
        {label: _rounded(value) for label, value in own.items()} for own in prediction.probabilities
    ]
    if document.is_abstract:
        sentences: list[dict[str, Any]] = [
            {"text": text, "label": label, "score": _rounded(score)}
            for text, label, score in zip(
                document.segments, prediction.labels, prediction.scores, strict=True
            )
        ]
        extras = {"heading": document.headings, "probabilities": probabilities, "note": prediction.notes}
        for key, values in extras.items():
            for sentence, value in zip(sentences, values, strict=False):
                if value:
                    sentence[key] = value
        for sentence, explanation in zip(sentences, prediction.explanations, strict=False):
            sentence["explanation"] = _reasons(explanation)
        return {"id": document.id, **_citation(document), **rank, "sentences": sentences}
    record: dict[str, Any] = {"id": document.id, "text": "".join(document.segments)}
    if document.fields:
        record["fields"] = dict(document.fields)
    if prediction.label_scores is None:
        record["label"] = next(iter(prediction.labels), None)
        record["score"] = _rounded(next(iter(prediction.scores), None))
    else:
        record["labels"] = [label for label in prediction.labels if label is not None]
        record["scores"] = {label: _rounded(score) for label, score in prediction.label_scores.items()}
    if any(probabilities):
        record["probabilities"] = probabilities[0]
    record |= rank
    if any(prediction.notes):
        record["note"] = prediction.notes[0]
    if prediction.explanations:
        record["explanation"] = _reasons(prediction.explanations[0])
    return record


def _reasons(explanation: Explanation) -> list[dict[str, Any]] | None:
    if explanation is None:
        return None
    return [
        {"word": word, "label": label, "weight": round(weight, WEIGHT_DECIMALS), "spans": [*map(list, spans)]}
        for word, label, weight, spans in explanation
    ]


def _citation(document: Document) -> dict[str, str]:
    return {key: value for key in ("title", "pmid", "doi") if (value := getattr(document, key))}


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(float(score), DECIMALS)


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
        elif suffix == RIS_SUFFIX:
            write_ris(((as_record(item), item.document) for item in predictions), scratch)
        else:
            rows = (
                (_citation(item.document) | as_record(item), item.document.columns) for item in predictions
            )
            write_table(rows, scratch)


def write_submission(predictions: Iterable[Prediction], path: Path) -> None:
    """Write CBLUE's submission file: the test file's own records, each with its `label`."""

    def records() -> Iterator[dict[str, Any]]:
        for prediction in predictions:
            record = as_record(prediction)
            row = prediction.document.columns or {"id": record["id"], "text": record["text"]}
            yield {**row, "label": record["labels" if "labels" in record else "label"]}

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
