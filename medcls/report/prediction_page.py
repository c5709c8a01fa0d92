"""Predictions to read in a browser: abstracts coloured by sentence role, queries as a table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from medcls.data.document import CUT, UNREADABLE, Prediction
from medcls.data.records import clean_text
from medcls.report.byline import byline
from medcls.report.legend import Palette, reading_order
from medcls.report.page import filled_ahead, write_page

INPUTS_NAMED = 3
LAID_OUT = 100  # a page of more abstracts than this needs the script to open quickly
KEEP_PLACE = files("medcls.report") / "keep_place.js"
REMARKS = {
    CUT: "Cut: the model read only part of this.",
    UNREADABLE: "Unreadable: the model does not know this script.",
    "unexplained": "Too long to explain: no words are marked.",
}


class _Legend:
    """Colours, counts and places, gathered as the predictions pass, since they are read only once."""

    def __init__(self) -> None:
        self.records = 0
        self.records_without_text = 0
        self.is_explained = False
        self.counts: Counter[str] = Counter()
        self.colours = Palette()
        self.classes: dict[str, str] = {}  # each role's name in CSS, where its own could not stand
        self._place_sums: defaultdict[str, float] = defaultdict(float)

    def gather(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        for prediction in predictions:
            self.records += 1
            self.records_without_text += not prediction.document.segments
            self.is_explained |= any(prediction.explanations)
            self.counts.update(filter(None, prediction.labels))
            for index, role in enumerate(prediction.labels if prediction.document.is_abstract else ()):
                if role:
                    self.classes.setdefault(role, f"role-{len(self.classes)}")
                    self._place_sums[role] += (index + 0.5) / len(prediction.labels)
            yield prediction

    def roles(self) -> list[str]:
        places = {role: total / self.counts[role] for role, total in self._place_sums.items()}
        return reading_order(places, places)


def write_prediction_page(predictions: Iterable[Prediction], path: Path, inputs: Sequence[Path] = ()) -> None:
    """Write one HTML file, in input order and in flat memory. It appears only once it is complete.

    The page is named after `inputs`, the files that were labelled.
    """
    legend = _Legend()
    groups = groupby(legend.gather(predictions), key=lambda prediction: prediction.document.is_abstract)
    values = {"groups": groups, "legend": legend, "remarks": REMARKS, "byline": byline, "sections": _sections}
    # The legend stands above the records, but is known only after the last of them.
    with filled_ahead("prediction_records.html", path, **values) as records:
        script = (
            KEEP_PLACE.read_text(encoding="utf-8") if legend.records > LAID_OUT and legend.classes else ""
        )
        write_page(
            "prediction_page.html", path, title=_title(inputs), legend=legend, records=records, script=script
        )


def _sections(prediction: Prediction) -> Iterator[tuple[str, list[int]]]:
    """Each of the authors' headings, or "" for none, with the positions of the sentences under it."""
    headings = prediction.document.headings or [""] * len(prediction.document.segments)
    for heading, positions in groupby(range(len(headings)), headings.__getitem__):
        yield heading, list(positions)


def _title(inputs: Sequence[Path]) -> str:
    # A file's name may hold bytes that are not UTF-8.
    names = ", ".join(clean_text(path.name) for path in inputs[:INPUTS_NAMED]) or "Predictions"
    return f"{names} and {len(inputs) - INPUTS_NAMED:,} more" if len(inputs) > INPUTS_NAMED else names
