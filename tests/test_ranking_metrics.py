import numpy as np
import pytest
from scipy.stats import beta

from medcls.metrics import f1_differences
from medcls.ranking_metrics import differences, positive_label, ranking, threshold_in_words


def screening(positives, negatives=200):
    wanted = np.arange(positives + negatives) < positives
    scores = 1 / (1 + np.exp(2 - 1.5 * wanted - np.random.default_rng(0).normal(size=len(wanted))))
    return wanted, scores, np.arange(len(wanted))


def test_a_list_that_can_be_scored_by_hand():
    found = ranking(np.array([1, 0, 1, 0], bool), np.array([0.9, 0.8, 0.7000009, 0.1]), np.arange(4))
    assert (found["auc"], found["average_precision"]) == pytest.approx((3 / 4, (1 + 2 / 3) / 2))
    found = found["ranking"]
    assert (found["threshold"], found["share_read"], found["recall"]) == (0.7, 0.75, 1)
    assert (found["recall_at"]["0.5"], found["recall_at"]["0.75"]) == (0.5, 1)


def test_equal_scores_are_no_better_than_chance():
    wanted, _, groups = screening(20)
    found = ranking(wanted, np.full(len(wanted), 0.1), groups)
    assert (found["auc"], found["ranking"]["recall_at"]["0.3"]) == pytest.approx((0.5, 0.3))


@pytest.mark.parametrize(("positives", "promise"), [(40, "no threshold can promise"), (100, "To be safe")])
def test_the_thresholds_doubt_is_that_of_its_place_among_the_positives(positives, promise):
    wanted, scores, groups = screening(positives)
    found, missed = ranking(wanted, scores, groups)["ranking"], positives // 20
    assert (scores[wanted] < found["threshold"]).sum() == missed
    exact = beta.ppf(0.025, positives - missed, missed + 1)
    assert found["intervals"]["recall"][0] == pytest.approx(exact, abs=0.01)
    assert found["intervals"]["threshold"][0] < found["threshold"] < found["intervals"]["threshold"][1]
    assert promise in threshold_in_words(found | {"label": "include"})[1]


@pytest.mark.parametrize("positives", [5, 200])
def test_a_perfect_list_leaves_doubt_whichever_class_is_small(positives):
    wanted, _, groups = screening(positives, 205 - positives)
    assert ranking(wanted, wanted * 0.9, groups)["intervals"]["auc"][0] < 0.6


def test_copies_within_a_group_add_no_certainty():
    wanted, scores, groups = screening(30)
    once = ranking(wanted, scores, groups)["intervals"]["auc"]
    assert ranking(*(part.repeat(4) for part in (wanted, scores, groups)))["intervals"][
        "auc"
    ] == pytest.approx(once, abs=1e-3)


@pytest.mark.parametrize(
    ("labels", "counts", "chosen"),
    [
        (["Exclude", "keep"], [1, 9], "keep"),
        (["0", "1"], [1, 9], "1"),
        (["benign", "cancer"], [9, 1], "cancer"),
    ],
)
def test_the_label_looked_for(labels, counts, chosen):
    assert positive_label(labels, counts) == chosen


def test_pairing_shows_a_gain_that_two_intervals_would_hide():
    has = np.eye(2, dtype=bool)[np.arange(200) % 2]
    one, other = (np.where(np.arange(200)[:, None] < wrong, ~has, has) for wrong in (60, 70))
    paired = f1_differences(has, one, other, np.arange(200))["accuracy"]
    assert (paired["model"], paired["difference"]) == pytest.approx((0.7, 0.05)) and paired["interval"][0] > 0
    assert f1_differences(has, one, other, np.arange(200) // 10)["accuracy"]["interval"][0] < 0  # one patient


def test_rankings_are_paired_too():
    wanted, scores, groups = screening(30)
    assert 0 < differences(wanted, scores + 0.02 * wanted, scores, groups)["auc"]["interval"][0] < 0.03
    assert differences(wanted[29:], wanted[29:] * 1.0, scores[29:], groups[29:])["auc"]["interval"] == [-1, 1]
