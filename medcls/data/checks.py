"""What was read from each file, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median_low

from medcls.data.columns import ABSTRACT, find
from medcls.data.document import Document
from medcls.data.formats import open_source
from medcls.data.groups import near_copies
from medcls.data.labels import count_labels, unify_labels, unknown_labels
from medcls.data.options import DEFAULTS, ReadOptions
from medcls.data.reading import blanks_and_groups, passed_over, usable
from medcls.data.records import as_abstract
from medcls.data.sources import Source
from medcls.errors import MedclsError

RARE = 5  # a class with fewer examples can hardly be both learnt and measured
EXAMPLES = 5  # places shown for a problem


@dataclass
class Report:
    """One file's facts; its errors, which would stop training or evaluating; and its warnings."""

    path: Path
    facts: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)

    def warn(self, problem: str, places: Sequence[str]) -> None:
        """Add a warning with the first few of its `places`, if there are any."""
        if places:
            self.warnings.append(_listing(problem, places, EXAMPLES))

    def __str__(self) -> str:
        problems = [f"error: {text}" for text in self.errors] + [f"warning: {text}" for text in self.warnings]
        return "\n  ".join([str(self.path), *self.facts, *(problems or ["no problems found"])])


def check_files(paths: Sequence[Path], options: ReadOptions = DEFAULTS) -> Iterator[Report]:
    """A report a file. The first stands for the training data, whose labels the others must keep to."""
    earlier: dict[Path, list[Document]] = {}
    trained: list[str] = []
    for index, path in enumerate(paths):
        report = Report(path)
        try:
            with open_source(path, options, abstracts=False, labels="optional") as source:
                records = list(source.documents)
        except MedclsError as error:
            report.errors.append(str(error))
            yield report
            continue
        labelled = any(record.is_labelled for record in records)
        documents = usable(records) if labelled else records
        if not labelled and source.columns and find([source.columns.text], ABSTRACT):
            documents = [as_abstract(_without_title(document)) for document in documents]
        spellings = count_labels(documents)
        documents = unify_labels(documents)
        labels = count_labels(documents)
        report.facts += _facts(source, documents, labels)
        if labelled:
            report.facts += blanks_and_groups(source, records)
        _check_empty(report, documents)
        _check_repeats(report, documents)
        for other, theirs in earlier.items():
            _check_shared(report, documents, other, theirs)
        if variants := [repr(label) for label in spellings if label not in labels]:
            report.warnings.append(
                f"other spellings of a label, read as the commonest: {', '.join(variants)}"
            )
        if index == 0:
            trained = list(labels)
            _check_classes(report, labels)
            if labelled:
                options = replace(options, familiar=source.familiar)
        elif trained:
            for label in unknown_labels(labels, trained):
                places = [_place(document) for document in documents if label in document.labels]
                report.errors.append(_listing(f"the label {label!r} is not in {paths[0]}", places, EXAMPLES))
        earlier[path] = report.documents = documents
        yield report


def _facts(source: Source, documents: Sequence[Document], labels: Counter[str]) -> Iterator[str]:
    yield f"format: {source.format}"
    if source.columns:
        yield f"columns: {source.columns}"
    yield from passed_over(source)
    lengths = [len(segment) for document in documents for segment in document.segments]
    abstracts = any(document.is_abstract for document in documents)
    yield f"records: {len(documents):,}" + (f", with {len(lengths):,} sentences" if abstracts else "")
    if lengths:
        unit = "sentence" if abstracts else "text"
        yield f"characters a {unit}: {min(lengths):,} to {max(lengths):,}, median {median_low(lengths):,}"
    several = [len(document.labels) for document in documents if document.several_labels]
    yield f"labels: {len(labels) or 'none'}" + (
        f", {min(several)} to {max(several)} a text" if several else ""
    )
    for label, count in sorted(labels.items(), key=lambda item: (-item[1], item[0])):
        yield f"{count:>9,} {count / (len(several) or labels.total()):6.1%}  {label}"


def _without_title(document: Document) -> Document:
    abstract = list(document.fields.values())[-1:]
    return replace(document, segments=tuple(filter(None, abstract))) if abstract else document


def _check_empty(report: Report, documents: Sequence[Document]) -> None:
    if not documents:
        report.errors.append("no records")
    report.warn("no text, so no prediction", [_place(d) for d in documents if not d.segments])


def _check_repeats(report: Report, documents: Sequence[Document]) -> None:
    by_text, by_id = defaultdict(list), defaultdict(list)
    for document in documents:
        by_id[document.id].append(document)
        if document.segments:
            by_text[document.segments].append(document)
    groups: dict[str, list[list[Document]]] = defaultdict(list)
    for copies in by_text.values():
        conflict = len({copy.labels for copy in copies if copy.is_labelled}) > 1
        groups["the same text with different labels" if conflict else "duplicate texts"].append(copies)
    different = [copies[0] for copies in by_text.values()]
    families = defaultdict(list)
    for document, family in zip(different, near_copies(different), strict=True):
        families[family].append(document)
    groups["sets of near-copies, which stay on one side of every split"] = list(families.values())
    groups["duplicate ids"] = list(by_id.values())
    for problem, found in groups.items():
        repeated = [copies[:EXAMPLES] for copies in found if len(copies) > 1]
        report.warn(problem, [" = ".join(map(_place, copies)) for copies in repeated])


def _check_shared(report: Report, ours: Sequence[Document], path: Path, theirs: Sequence[Document]) -> None:
    """What would flatter a model that is trained on one file and scored on the other."""
    texts = {document.segments for document in theirs if document.segments}
    new = [document for document in ours if document.segments not in texts]
    families = near_copies([*theirs, *new])[len(theirs) :]  # each is known by its first document
    near = [_place(d) for d, first in zip(new, families, strict=True) if first < len(theirs)]
    patients = {document.group.casefold() for document in theirs if document.group}
    grouped = [_place(d) for d in ours if d.group.casefold() in patients]
    report.warn(f"texts that are also in {path}", [_place(d) for d in ours if d.segments in texts])
    report.warn(f"near-copies of texts in {path}", near)
    report.warn(f"records of patients or groups that are also in {path}", grouped)


def _check_classes(report: Report, labels: Counter[str]) -> None:
    if len(labels) == 1:
        report.errors.append("one class only; training needs two or more")
    if rare := [repr(label) for label, count in sorted(labels.items()) if count < RARE]:
        report.warnings.append(_listing(f"classes with fewer than {RARE} examples", rare))


def _place(document: Document) -> str:
    return document.origin.rpartition(", ")[2] or f"id {document.id}"


def _listing(problem: str, items: Sequence[str], limit: int | None = None) -> str:
    shown = items[:limit]
    return f"{problem} ({len(items):,}): {', '.join(shown)}{', ...' if len(shown) < len(items) else ''}"
