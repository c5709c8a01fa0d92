import json

import numpy as np
import pytest
from scipy.stats import binomtest

from medcls.metrics import coverage, intervals, measure, per_class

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
    scores = per_class(np.eye(4)[TRUTH], PROBABILITIES, ["病情诊断", "b", "c", "d"])
    assert list(scores) == ["病情诊断", "b", "c", "d"]
    assert scores["病情诊断"] == pytest.approx({"precision": 1, "recall": 2 / 3, "f1": 0.8, "support": 3})
    assert scores["c"] == scores["d"] == {"precision": 0, "recall": 0, "f1": 0, "support": 0}


def test_scores_survive_json():
    scores = [measure(TRUTH, PROBABILITIES), per_class(np.eye(4)[TRUTH], PROBABILITIES, list("abcd"))]
    assert json.loads(json.dumps(scores)) == scores


@pytest.mark.parametrize(("right", "count"), [(20, 20), (0, 20), (1, 1), (80, 100), (4500, 5000)])
def test_the_interval_of_accuracy_is_the_exact_binomial_one(right, count):
    probabilities = np.eye(2)[(np.arange(count) >= right).astype(int)]
    found = intervals(np.zeros(count, int), probabilities, np.arange(count))
    exact = binomtest(right, count).proportion_ci()
    assert found["accuracy"] == pytest.approx(exact, abs=0.1 * (exact.high - exact.low))
    assert all(high > low for low, high in json.loads(json.dumps(found)).values())


def test_copies_of_a_row_within_a_document_add_no_certainty():
    once = intervals(TRUTH, PROBABILITIES, np.arange(4))
    copied = intervals(TRUTH.repeat(9), PROBABILITIES.repeat(9, axis=0), np.arange(4).repeat(9) * 7)
    assert all(copied[name] == pytest.approx(once[name], abs=1e-5) for name in once)


@pytest.mark.parametrize("overconfidence", [1, 2])
def test_intervals_hold_the_population_s_scores(overconfidence):
    random = np.random.default_rng(0)
    chances = random.dirichlet([0.6, 0.3, 0.1], 60_000)
    truth = random.multinomial(1, chances).argmax(1)
    probabilities = chances**overconfidence / (chances**overconfidence).sum(1, keepdims=True)
    samples = [intervals(truth[i::400], probabilities[i::400], np.arange(150)) for i in range(100)]
    for name, score in measure(truth, probabilities).items():
        low, high = np.array([sample[name] for sample in samples]).T
        assert ((low <= score) & (score <= high)).mean() >= 0.9
        assert (high - low).mean() < 0.25


def test_coverage_keeps_equal_scores_together():
    probabilities = np.array([[0.6, 0.4], [0.1, 0.9], [0.8, 0.2], [0.8, 0.2]])
    found = coverage(np.array([1, 1, 0, 1]), probabilities)
    assert np.allclose(found, [[0.9, 0.8, 0.6], [0.25, 0.75, 1], [1, 2 / 3, 0.5]])
