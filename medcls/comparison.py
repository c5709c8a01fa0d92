"""Two models on the same labelled rows: the difference in each score, and the rows whose answer changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from medcls import metrics, ranking_metrics
from medcls.data import Document, conform_labels
from medcls.data.document import UNREADABLE
from medcls.data.labels import known_label, unknown_labels
from medcls.data.own_output import DECIMALS
from medcls.errors import MedclsError
from medcls.fitting.validation import group_numbers
from medcls.inference import Model
from medcls.targets import Target

CHANGES = ("worse", "better", "neither")  # in the order in which they are listed


def shared_target(model: Model, other: Model) -> Target:
    """It has the labels of both, spelt as `model` spells them: retraining may have added or dropped some."""
    one, two = model.manifest.target, other.manifest.target
    if one.unit != two.unit:
        raise MedclsError(
            f"One model is for {one.unit} and the other for {two.unit}. Compare two models of one task."
        )
    if (added := unknown_labels(two.labels, one.labels)) == two.labels:
        raise MedclsError(
            f"The models have no label in common: one has {one.labels[0]!r}, and the other {added[0]!r}. "
            "Compare two models of one task."
        )
    return replace(one, labels=[*one.labels, *added])


class _Side:
    """One model's answers, with a column for each of the shared labels."""

    def __init__(self, model: Model, documents: Sequence[Document], labels: list[str]) -> None:
        target, answers = model.manifest.target, model.answers(documents)
        columns = [labels.index(known_label(label, labels)) for label in target.labels]
        self.given = np.zeros((len(answers.notes), len(labels)), bool)
        self.probabilities = np.zeros(self.given.shape)
        self.given[:, columns] = target.indicator(answers.chosen)
        self.probabilities[:, columns] = answers.probabilities
        self.confidence, self.unreadable = target.confidence(answers), answers.notes == UNREADABLE


def compare_texts(
    model: Model,
    other: Model,
    documents: Sequence[Document],
    others: Sequence[Document],
    rank_by: str | None = None,
    *,
    keep_seen: bool = False,
) -> dict[str, Any]:
    """`compare`, on those rows that have a label and a text, and that neither model was trained on."""
    documents = conform_labels(documents, shared_target(model, other).labels)
    pairs = zip(documents, others, strict=True)
    kept = labelled = np.array(
        [bool(row.is_labelled and row.segments and twin.segments) for row, twin in pairs]
    )
    if not labelled.any():
        raise MedclsError("No text has a label to be scored against.")
    for seen, rows in ((model.seen, documents), (other.seen, others)):
        if seen is not None and not keep_seen:
            kept = kept & ~seen.holds(rows)
    if not kept.any():
        raise MedclsError("One of the models was trained on every text. Give others, or keep_seen=True.")
    result = compare(model, other, list(compress(documents, kept)), list(compress(others, kept)), rank_by)
    return {"left_out": int(labelled.sum() - kept.sum()), **result}


def compare(
    model: Model,
    other: Model,
    documents: Sequence[Document],
    others: Sequence[Document],
    rank_by: str | None = None,
) -> dict[str, Any]:
    """`documents` have the labels of `shared_target`. `others` are the same rows, as `other` reads them."""
    target = shared_target(model, other)
    one, two = _Side(model, documents, target.labels), _Side(other, others, target.labels)
    truth, unreadable = target.truth(documents), one.unreadable | two.unreadable
    if not (scored := target.known(truth) & ~unreadable).any():
        raise MedclsError("No labelled text is in a script that both models can read. Give other texts.")
    has, groups = target.indicator(truth), group_numbers(documents)[scored]

    scores = metrics.f1_differences(has[scored], one.given[scored], two.given[scored], groups)
    order = metrics.headline_order(
        dict.fromkeys(target.headlines)
        | {"per_class": metrics.per_class(has[scored], one.given[scored], target.labels)}
    )
    scores = {name: scores[name] for name in order if name in scores}
    if (label := target.label_to_rank(truth[scored], rank_by)) is not None:
        column = np.s_[scored, target.labels.index(label)]
        scores |= ranking_metrics.differences(
            has[column], one.probabilities[column], two.probabilities[column], groups
        )
    changed = sorted(
        _changed(target, documents, has, one, two, scored), key=lambda row: CHANGES.index(row["change"])
    )
    return {
        "count": int(scored.sum()),
        "unreadable": int(unreadable.sum()),
        "ranked_label": label,
        "scores": scores,
        "changes": {change: sum(row["change"] == change for row in changed) for change in CHANGES},
        "changed": changed,
    }


def _changed(
    target: Target, documents: Sequence[Document], has: np.ndarray, one: _Side, two: _Side, scored: np.ndarray
) -> Iterator[dict[str, Any]]:
    """An answer is better if it has fewer labels wrong."""

    def named(row: np.ndarray) -> str | list[str]:
        labels = list(compress(target.labels, row))
        return labels[0] if target.exclusive else labels

    segments = [(document, at) for document in documents for at in range(len(document.segments))]
    gain = (two.given != has).sum(1) - (one.given != has).sum(1)
    for row in np.flatnonzero(scored & (one.given != two.given).any(1)):
        document, at = segments[row]
        yield {
            "place": document.origin,
            "id": document.id,
            **({"sentence_number": at + 1} if document.is_abstract else {}),
            "text": document.segments[at],
            "label": named(has[row]),
            "change": "better" if gain[row] > 0 else "worse" if gain[row] < 0 else "neither",
            "model": named(one.given[row]),
            "model_score": round(float(one.confidence[row]), DECIMALS),
            "against": named(two.given[row]),
            "against_score": round(float(two.confidence[row]), DECIMALS),
        }
