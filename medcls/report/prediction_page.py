"""Predictions to read in a browser: abstracts coloured by sentence role, queries as a table."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import cycle, groupby
from pathlib import Path

from medcls.data.document import CUT, UNREADABLE, Prediction
from medcls.report.page import write_page

# Okabe and Ito's palette, and Paul Tol's "muted" one: both are made for colour-blind readers.
ROLE_COLOURS = {
    "BACKGROUND": "#999999",
    "OBJECTIVE": "#e69f00",
    "METHODS": "#0072b2",
    "RESULTS": "#009e73",
    "CONCLUSIONS": "#cc79a7",
}
OTHER_COLOURS = ("#332288", "#ddcc77", "#44aa99", "#cc6677", "#88ccee", "#117733", "#882255", "#999933")
REMARKS = {
    CUT: "Cut: the model read only part of this.",
    UNREADABLE: "Unreadable: the model does not know this script.",
}


class Palette(dict[str, str]):
    """Each label's colour: its role's, or the next spare one when it is first asked for."""

    def __init__(self) -> None:
        self._spare = cycle(OTHER_COLOURS)

    def __missing__(self, label: str) -> str:
        return self.setdefault(label, ROLE_COLOURS.get(label.upper()) or next(self._spare))


class _Legend:
    """Colours and counts, gathered as the predictions pass, since they are read only once."""

    def __init__(self) -> None:
        self.records = 0
        self.records_without_text = 0
        self.counts: Counter[str] = Counter()
        self.colours = Palette()

    def gather(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        for prediction in predictions:
            self.records += 1
            self.records_without_text += not prediction.document.segments
            self.counts.update(filter(None, prediction.labels))
            yield prediction


def write_prediction_page(predictions: Iterable[Prediction], path: Path) -> None:
    """Write one HTML file, in input order and in flat memory. It appears only once it is complete."""
    legend = _Legend()
    groups = groupby(legend.gather(predictions), key=lambda prediction: prediction.document.is_abstract)
    write_page(
        "prediction_page.html", path, title="Predictions", groups=groups, legend=legend, remarks=REMARKS
    )
