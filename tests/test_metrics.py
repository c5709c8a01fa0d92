import json

import numpy as np
import pytest

from medcls.metrics import measure, per_class

# Label 2 is predicted once and never true; label 3 is neither.
TRUTH = np.array([0, 0, 0, 1])
PROBABILITIES = np.eye(4, dtype=np.float32)[[0, 0, 2, 1]]


def test_macro_f1_averages_the_labels_that_are_true_or_predicted():
    expected = {"accuracy": 0.75, "macro_f1": (0.8 + 1 + 0) / 3, "weighted_f1": 0.85, "ece": 0.25}
    assert measure(TRUTH, PROBABILITIES) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("confidence", "truth", "expected"),
    [
        ([0.75] * 4, [0, 0, 0, 1], 0),
        ([0.61, 0.66], [0, 1], 0.135),  # one bin: the two gaps offset each other
        ([0.66, 0.67], [0, 1], 0.505),  # either side of 10/15: they do not
        ([0.95, 1.0], [0, 1], 0.475),  # certainty falls in the last bin
    ],
)
def test_calibration_error(confidence, truth, expected):
    probabilities = np.array([[value, 1 - value] for value in confidence])
    assert measure(np.array(truth), probabilities)["ece"] == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
def test_per_class_covers_every_label():
    scores = per_class(TRUTH, PROBABILITIES, ["病情诊断", "b", "c", "d"])
    assert list(scores) == ["病情诊断", "b", "c", "d"]
    assert scores["病情诊断"] == pytest.approx({"precision": 1, "recall": 2 / 3, "f1": 0.8, "support": 3})
    assert scores["c"] == scores["d"] == {"precision": 0, "recall": 0, "f1": 0, "support": 0}


def test_scores_survive_json():
    scores = [measure(TRUTH, PROBABILITIES), per_class(TRUTH, PROBABILITIES, list("abcd"))]
    assert json.loads(json.dumps(scores)) == scores
