"""Puts a half-labelled table in the order in which its rows are worth a person's time.

First come the firmly disputed labels, and then the blank rows that would teach most. The weaker disputes
follow, then the other blank rows with the least sure first, and then the rest.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from medcls.data import Document, Prediction, conform_labels, words
from medcls.data.document import UNREADABLE
from medcls.data.labels import count_labels, unknown_labels
from medcls.fitting.blending import blend
from medcls.fitting.calibration import calibrate
from medcls.fitting.members import Member
from medcls.fitting.suspects import find_suspects, suspects_of
from medcls.inference import Model
from medcls.inference.model import chunks
from medcls.progress import progress
from medcls.targets import Answers, Calibration, Target
from medcls.training.plan import Plan

MOST_ROWS, MOST_CHARACTERS = 10_000, 10_000_000  # that are scored for it; `predict` is for the rest
MISTAKES_ON_TOP, WORTH_LABELLING = 20, 100
CANDIDATES, CHARACTERS_COMPARED = 1000, 500
RARE_SHARE = 0.5  # of an even share of the labelled rows
FIRM = 0.9  # a `Suspect.score`. Most weaker disputes are the model's own mistakes
WORTH, MISTAKE, SHOWN, DISPUTED = "Worth labelling", "Probable mistake", "Still disputed", "Disputed"

Answered = dict[int, Answers]  # by a text's digest, since a `Classifier` keeps these and no training text


class Entry(NamedTuple):
    row: int  # among the documents, from 0
    prediction: Prediction | None
    reason: str


def unseen_answers(plan: Plan, reported: Answers, members: Mapping[str, Member]) -> Answered:
    """Those that fitting has already given to texts, each from a model that was not trained on that text."""
    if plan.target.abstracts:
        return {}
    found = _by_text(plan.splits.reported, reported)
    if members:
        together = blend(plan, members, fairly=False)[1]
        answers = plan.target.answer(together.train, calibrate(plan, together, Calibration())[0])
        found = _by_text(plan.splits.train, answers) | found
    return found


def review(
    model: Model, documents: Sequence[Document], unseen: Answered, shown: Collection[int] = ()
) -> list[Entry]:
    """An entry for every document. `shown` are the rows that an earlier review has called mistakes."""
    target, blank = model.manifest.target, [not document.is_labelled for document in documents]
    strangers = unknown_labels(count_labels(documents), target.labels)
    given, conformed = documents, conform_labels(documents, target.labels, strangers)
    documents = [replace(document, id=str(row)) for row, document in enumerate(conformed)]
    answered = _answer(model, [d for d in documents if d.segments and _digest(d) not in unseen]) | unseen
    answers = {
        row: own for row, d in enumerate(documents) if d.segments and (own := answered.get(_digest(d)))
    }
    readable = [row for row, own in answers.items() if own.notes[0] != UNREADABLE]
    labelled = [document for document in documents if document.segments and document.is_labelled]

    mistakes = _mistakes(model, labelled, {row: answers[row] for row in readable}, unseen)
    on_top = [row for row, (score, _) in mistakes.items() if score >= FIRM and row not in shown][
        :MISTAKES_ON_TOP
    ]
    reasons = {
        row: f"{MISTAKE if row in on_top else SHOWN if row in shown else DISPUTED}: {why}"
        for row, (_, why) in mistakes.items()
    }
    taught = {document.segments for document in labelled}
    waiting, useful = [row for row in readable if blank[row] and documents[row].segments not in taught], {}
    if waiting:
        guesses = _stacked([answers[row] for row in waiting])
        chosen = worth_labelling(target, labelled, [documents[row] for row in waiting], guesses)
        useful = {waiting[at]: why for at, why in chosen.items()}
        waiting = [waiting[at] for at in np.argsort(target.confidence(guesses), kind="stable")]
    unscored = [row for row, document in enumerate(documents) if blank[row] and document.segments]
    return [
        Entry(
            row,
            next(target.predictions([given[row]], answers[row])) if row in answers else None,
            reasons.get(row) or useful.get(row, ""),
        )
        for row in dict.fromkeys([*on_top, *useful, *mistakes, *waiting, *unscored, *range(len(documents))])
    ]


def worth_labelling(
    target: Target, labelled: Sequence[Document], texts: Sequence[Document], answers: Answers
) -> dict[int, str]:
    """The `texts` whose labels would teach most, in order, each with the reason.

    A text's worth is the model's doubt, times how few examples its likely labels have. Each pick counts as
    an example of those labels, and lowers the worth of the texts that are worded like it.
    """
    from medcls.models.tfidf.features import Features

    truth = target.truth(labelled)
    probabilities = np.array(
        [choice.probabilities for choice in target.choices(target.truth(texts), answers)]
    )
    choices = target.choices(truth, answers)  # of which only the truth and the names are used
    counts = np.array([np.bincount(c.truth, minlength=len(c.names)) for c in choices], float).clip(1)
    rare = target.indicator(truth).sum(0) < RARE_SHARE * len(truth) / len(target.labels)
    ordered = np.sort(probabilities)  # [choices, texts, names]
    doubt = 1 - (ordered[..., -1] - ordered[..., -2])

    def worth(rows: np.ndarray) -> np.ndarray:
        return (doubt[:, rows] * (probabilities[:, rows] / counts[:, None]).sum(2) ** 0.5).sum(0)

    rows = np.argsort(-worth(np.arange(len(texts))), kind="stable")[:CANDIDATES]
    openings = [Document("", (texts[at].segments[0][:CHARACTERS_COMPARED],)) for at in rows]
    features, vectors = Features.fit(openings, False, 2**17)
    likeness = (vectors @ vectors.T).toarray() / len(features.views)
    np.fill_diagonal(likeness, 1)
    novelty = np.ones(len(rows))
    reasons: dict[int, str] = {}
    while len(reasons) < WORTH_LABELLING and novelty.max() > 0.01:  # copies of a pick have none left
        best = (novelty * (worth(rows) + 1e-12)).argmax()
        novelty = np.minimum(novelty, 1 - likeness[best])
        counts += probabilities[:, rows[best]]
        reasons[int(rows[best])] = _why_label(target, answers.probabilities[rows[best]], rare)
    return reasons


def _why_label(target: Target, probabilities: np.ndarray, rare: np.ndarray) -> str:
    nearest = np.argsort(-probabilities if target.exclusive else np.abs(probabilities - 0.5))
    likely = nearest[: 1 + target.exclusive]
    options = " or ".join(target.labels[at] for at in likely)
    few = " and ".join(target.labels[at] for at in likely if rare[at])
    return f"{WORTH}: it may be {options}" + (f"; there are few examples of {few}" if few else "")


def _mistakes(
    model: Model, labelled: Sequence[Document], answers: Mapping[int, Answers], unseen: Answered
) -> dict[int, tuple[float, str]]:
    """By row, the likeliest first. A model agrees with its own training rows, so TF-IDF judges those."""
    seen = np.ones(len(labelled), bool) if model.seen is None else model.seen.holds(labelled)
    fair = {
        int(document.id): document
        for document, is_seen in zip(labelled, seen, strict=True)
        if int(document.id) in answers and (not is_seen or _digest(document) in unseen)
    }
    found = []
    if fair:
        own = suspects_of(
            model.manifest.target, list(fair.values()), _stacked([answers[row] for row in fair])
        )
        found += [(suspect, "the model") for suspect in own]
    if len(fair) < len(labelled):
        found += [(s, "TF-IDF") for s in find_suspects(labelled) if int(s.document.id) not in fair]
    reasons: dict[int, tuple[float, str]] = {}
    for suspect, judge in sorted(found, key=lambda pair: -pair[0].score):
        reasons.setdefault(
            int(suspect.document.id), (suspect.score, f"{judge} would say {suspect.suggested}")
        )
    return reasons


def _answer(model: Model, documents: Sequence[Document]) -> Answered:
    """Of a long table, blank rows come first, and the same sample of them in every round."""
    texts = list(
        {d.segments: d for d in sorted(documents, key=lambda d: (d.is_labelled, _digest(d)))}.values()
    )
    characters = np.cumsum([len(text.segments[0]) for text in texts[:MOST_ROWS]])
    texts, found = texts[: np.searchsorted(characters, MOST_CHARACTERS, "right")], Answered()
    with progress("Rows to review", len(texts)) as report:
        for chunk in chunks(texts, growing=True):
            found |= _by_text(chunk, model.answers(chunk))
            report(len(found), "")
    return found


def _by_text(documents: Sequence[Document], answers: Answers) -> Answered:
    scored = np.flatnonzero(~np.isnan(answers.probabilities).any(1))
    return {_digest(documents[at]): answers.take(slice(at, at + 1)) for at in scored}


def _stacked(answers: Sequence[Answers]) -> Answers:
    return Answers(*map(np.concatenate, zip(*answers, strict=True)))


def _digest(document: Document) -> int:
    return words.digest(document.segments[0])
