"""Files in, predictions out, in order: this process reads, and a pool's workers label chunks.

The texts travel to the workers, so a node of a cluster needs to see the model, but not the files.
"""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from medcls.data import Document, Prediction, ReadOptions, read
from medcls.data.document import Reason
from medcls.errors import MedclsError
from medcls.families import family
from medcls.families.saved import load_model, model_checksums, model_folder
from medcls.files import NO_ROOM
from medcls.inference import Manifest, Model
from medcls.inference.explaining import explained
from medcls.inference.model import chunks
from medcls.labelling.ledger import Journal, Ledger, digest
from medcls.progress import Update
from medcls.workers import Failure, Pool, Ticket

logger = logging.getLogger(__name__)


@dataclass
class ModelLoader:
    """A pool's work: each worker loads the model once, and a job is a function of it."""

    path: Path
    device: str = "auto"
    precision: str = "auto"

    @cached_property
    def _loaded(self) -> Model:
        return load_model(self.path, self.device, self.precision)

    def __call__(self, job: Callable[[Model], Any]) -> Any:
        return job(self._loaded)

    def manifest(self) -> Manifest:
        return Manifest.read(model_folder(self.path))

    def wants_gpu(self) -> bool:
        """A worker that is given a card gets a single core, which would starve a model that runs on a CPU."""
        manifest = self.manifest()
        on_paddle = family(manifest.kind).uses_paddle and manifest.export in (None, "paddle")
        return self.device != "cpu" and on_paddle

    def fingerprint(self) -> str:
        return digest(*model_checksums(self.path), self.device, self.precision)


Labelled = list[Sequence[Any]]  # for each document, its `Prediction` without the document


def _label(documents: list[Document], shown: Sequence[str], explain: bool, model: Model) -> Labelled:
    predictions = model.predict(documents, shown)
    if explain:
        predictions = map(partial(explained, model), predictions)
    return [
        (p.labels, p.scores, p.notes, p.label_scores, p.probabilities, p.rank, p.explanations)
        for p in predictions
    ]


def _prediction(document: Document, answer: Sequence[Any]) -> Prediction:
    """A journal is JSON, and gives lists for tuples."""
    labels, scores, notes, *rest = answer
    prediction = Prediction(document, tuple(labels), tuple(scores), tuple(notes), *rest)
    if not prediction.explanations:
        return prediction
    return replace(
        prediction, explanations=[own and [*map(Reason._make, own)] for own in prediction.explanations]
    )


class _Chunk(NamedTuple):
    source: Path
    answer: Labelled | Ticket | Failure  # recalled, asked for, or why the file ends here
    documents: Sequence[Document] = ()
    remember: Callable[[Labelled], None] | None = None


class Stream:
    """Labels files a chunk at a time, and keeps each one's tally and the cause of any that is broken."""

    def __init__(
        self,
        pool: Pool,
        options: ReadOptions,
        ledger: Ledger | None,
        report: Update,
        shown: Sequence[str],
        *,
        explain: bool,
        whole_references: bool,
    ) -> None:
        """`shown` are the labels whose probabilities each prediction is to have."""
        manifest = pool.outcome(pool.submit(attrgetter("manifest")))  # a model that cannot load ends it here
        if isinstance(manifest, Failure):
            raise MedclsError(manifest.cause)
        self.pool, self.ledger, self.report = pool, ledger, report
        self.shown, self.explain = shown, explain
        options = replace(options, familiar=manifest.columns)
        self._documents_of = partial(
            read, options=options, abstracts=manifest.abstracts, whole_references=whole_references
        )
        self.broken: dict[Path, str] = {}  # messages, each of which names its file
        self.tallies: dict[Path, Counter[str]] = {}
        self._records, self._several = 0, False

    def files(self, sources: Sequence[Path]) -> Iterator[tuple[Path, Iterator[Prediction]]]:
        """Each file with its predictions, which stop short if it turns out to be `broken`."""
        self._several = len(sources) > 1
        queued = _ahead((chunk for source in sources for chunk in self._submit(source)), self.pool.backlog)
        for number, (source, own) in enumerate(groupby(queued, attrgetter("source")), 1):
            note = f"file {number:,} of {len(sources):,}" if self._several else ""
            yield source, self._predictions(source, own, note)

    def _submit(self, source: Path) -> Iterator[_Chunk]:
        yield _Chunk(source, [])  # so that an empty file has its turn too
        try:
            journal = self.ledger.journal(source) if self.ledger else None
            # Explaining is slow, and progress is shown and saved a chunk at a time.
            for documents in chunks(self._documents_of(source), growing=True, small=self.explain):
                if source in self.broken:
                    return
                yield self._ask(source, documents, journal)
        except (MedclsError, OSError) as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:  # the journal's fault, not the file's
                raise
            yield _Chunk(source, Failure(str(error)))

    def _ask(self, source: Path, documents: list[Document], journal: Journal | None) -> _Chunk:
        remember = None
        if journal:
            name = digest([document.segments for document in documents])
            if recalled := journal.recall(name):
                return _Chunk(source, recalled, documents)
            remember = partial(journal.add, name)
        ticket = self.pool.submit(partial(_label, documents, self.shown, self.explain))
        return _Chunk(source, ticket, documents, remember)

    def _predictions(self, source: Path, queued: Iterable[_Chunk], note: str) -> Iterator[Prediction]:
        tally: Counter[str] = Counter()
        self.tallies.setdefault(source, tally)  # a second pass over a file is not counted
        for _, answer, documents, remember in queued:
            if isinstance(answer, list):
                tally["recalled"] += len(documents)
            elif isinstance(answer, Ticket):
                answer = self.pool.outcome(answer)
            if isinstance(answer, Failure):
                self.give_up(source, answer.cause)
                return
            assert isinstance(answer, list)
            if remember:
                remember(answer)
            predictions = [_prediction(*pair) for pair in zip(documents, answer, strict=True)]
            tally.update(records=len(documents), empty=sum(not document.segments for document in documents))
            tally.update(note for prediction in predictions for note in prediction.notes)
            tally["unexplained"] += sum(None in prediction.explanations for prediction in predictions)
            self._records += len(documents)
            self.report(self._records, note)
            yield from predictions

    def give_up(self, source: Path, cause: str) -> None:
        self.broken[source] = cause if str(source) in cause else f"{source}: {cause}"
        if self._several:  # the job may go on for hours
            logger.warning("Giving up on %s, and going on.", source)


def _ahead(queued: Iterable[_Chunk], count: int) -> Iterator[_Chunk]:
    """The same chunks, drawn `count` early: that many are with the workers, and no more in memory."""
    drawn: deque[_Chunk] = deque()
    for chunk in queued:
        drawn.append(chunk)
        if len(drawn) > count:
            yield drawn.popleft()
    yield from drawn
