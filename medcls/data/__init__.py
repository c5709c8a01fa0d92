"""Documents: reading them, sampling them, finding named data sets and writing predictions."""

from medcls.data.datasets import DATASETS, DataFiles, locate
from medcls.data.document import Document, Prediction
from medcls.data.fields import fit_fields
from medcls.data.labels import conform_labels, label_names, unify_labels
from medcls.data.options import ReadOptions
from medcls.data.reading import read, read_labelled, read_training, with_titles
from medcls.data.sampling import hold_out, take_fraction, take_shots
from medcls.data.writing import as_record, write_predictions, write_submission

__all__ = [
    "DATASETS",
    "DataFiles",
    "Document",
    "Prediction",
    "ReadOptions",
    "as_record",
    "conform_labels",
    "fit_fields",
    "hold_out",
    "label_names",
    "locate",
    "read",
    "read_labelled",
    "read_training",
    "take_fraction",
    "take_shots",
    "unify_labels",
    "with_titles",
    "write_predictions",
    "write_submission",
]
