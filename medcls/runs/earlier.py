"""How the scores have moved since the run that this one replaces."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from medcls.data import Document
from medcls.data.labels import label_key
from medcls.metrics import f1_differences
from medcls.targets import Answers, Target


def since(
    folder: Path,
    target: Target,
    documents: Sequence[Document],
    answers: Answers,
    known: np.ndarray,
    groups: np.ndarray,
) -> dict[str, Any] | None:
    """Both runs' answers on the texts that both scored, against today's labels. None if it had not finished.

    The two runs' own scores cannot be compared, since the rows that a review adds are the hard ones.
    """
    try:
        lines = (folder / "predictions.jsonl").read_bytes().splitlines()
        records = [json.loads(line) for line in lines]
    except (OSError, ValueError):
        return None
    before = {}
    for record in records:
        parts = record.get("sentences", [record])
        labels = [
            {label_key(name) for name in part.get("labels", [part.get("label")]) if name} for part in parts
        ]
        before[tuple(part["text"] for part in parts)] = labels
    earlier = [own for d in documents for own in before.get(d.segments, [None] * len(d.segments))]
    if not (rows := np.flatnonzero(known & np.array([own is not None for own in earlier], bool))).size:
        return {"count": 0, "scores": {}}
    keys = list(map(label_key, target.labels))
    given = np.array([[key in earlier[row] for key in keys] for row in rows])
    has, now = (target.indicator(labels)[rows] for labels in (target.truth(documents), answers.chosen))
    return {"count": len(rows), "scores": f1_differences(has, now, given, groups[rows])}
