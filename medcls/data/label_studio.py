"""Label Studio's JSON and JSON-MIN exports, as one row a task."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from medcls.data.columns import Row

log = logging.getLogger(__name__)

_BOOKKEEPING = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}

Answers = dict[str, Any]  # what one annotator chose, by the name of the question


class _Task(NamedTuple):
    origin: str
    data: Row
    answers: list[Answers]


def is_label_studio(row: Row) -> bool:
    return _annotations(row) is not None or {"id", "annotator", "annotation_id"} <= row.keys()


def label_studio_rows(rows: Iterable[tuple[str, Row]]) -> Iterator[tuple[str, Row]]:
    """The task's data, then the answer of most annotators. A project's only question is named `label`."""
    tasks = _tasks(rows)
    questions = list(dict.fromkeys(name for task in tasks for answers in task.answers for name in answers))
    names = {name: name for name in questions} if len(questions) > 1 else {"".join(questions): "label"}
    tied = []
    for origin, data, answers in tasks:
        # Labels that were imported with the data, often a model's, must not pass for the annotators'.
        row = {f"data.{key}" if key in ("label", *names.values()) else key: data[key] for key in data}
        for question, name in names.items():
            votes = Counter(json.dumps(given[question]) for given in answers if question in given)
            best, count = votes.most_common(1)[0] if votes else ("null", 0)
            is_agreed = 2 * count > votes.total()
            row[name] = json.loads(best) if is_agreed else None
            if votes and not is_agreed:
                tied.append(origin)
        yield origin, row
    if tied:
        log.warning("%s: no answer has a majority, so it has no label (%d in all).", tied[0], len(tied))


def _tasks(rows: Iterable[tuple[str, Row]]) -> list[_Task]:
    tasks: dict[str, _Task] = {}
    for origin, row in rows:
        if (annotations := _annotations(row)) is not None:
            done = [item for item in annotations if not (item.get("was_cancelled") or item.get("skipped"))]
            trusted = [item for item in done if item.get("ground_truth")] or done
            data = {"id": row.get("id"), **row["data"]}
            tasks[origin] = _Task(origin, data, list(map(_answers, trusted)))
            continue
        # JSON-MIN has a row an annotation: the task's data, its id, then the answers.
        keys = [key for key in row if key not in _BOOKKEEPING]
        cut = keys.index("id") + 1 if "id" in keys[1:] else len(keys)
        data = {key: row[key] for key in keys[:cut] if not _is_choices(row[key])}
        answers = {key: _choice(row[key]) for key in keys if key not in data and row[key] not in ("", None)}
        task = tasks.setdefault(str(row.get("id", origin)), _Task(origin, data, []))
        task.answers.append(answers)
    return list(tasks.values())


def _annotations(row: Row) -> list[Row] | None:
    annotations = row.get("annotations", row.get("completions"))
    return _objects(annotations) if isinstance(row.get("data"), dict) and annotations is not None else None


def _answers(annotation: Row) -> Answers:
    """Choices about the whole text; those about a span of it have a `start`."""
    return {
        str(result.get("from_name", "label")): _choice(value)
        for result in _objects(annotation.get("result"))
        if _is_choices(value := result.get("value", {})) and "start" not in value
    }


def _is_choices(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("choices", value.get("taxonomy")), list)


def _choice(value: Any) -> Any:
    if not _is_choices(value):
        return value
    chosen = value.get("choices", value.get("taxonomy"))
    names = sorted(" > ".join(map(str, item)) if isinstance(item, list) else str(item) for item in chosen)
    return names[0] if len(names) == 1 else names


def _objects(value: Any) -> list[Row]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
