from itertools import pairwise, product

import numpy as np
import pytest

from medcls.targets import make_target
from medcls.targets.chain import Transitions, chain_scores, count_transitions
from medcls.targets.one_label import log_softmax


def fit_temperature(scores, truth):
    return make_target(list("abcd")).calibrate(scores, truth).temperature


def test_marginals_equal_a_sum_over_every_path():
    draw, starts = np.random.default_rng(0), np.array([0, 4, 4, 5, 8, 8])
    scores, first, between, last = (draw.normal(size=shape) for shape in ((8, 3), 3, (3, 3), 3))
    expected = np.zeros((8, 3))
    for rows in (np.arange(*span) for span in pairwise(starts) if span[0] < span[1]):
        for path in map(list, product(range(3), repeat=len(rows))):
            total = (
                first[path[0]]
                + scores[rows, path].sum()
                + between[path[:-1], path[1:]].sum()
                + last[path[-1]]
            )
            expected[rows, path] += np.exp(total)
    found = chain_scores(scores, starts, Transitions(first=first, between=between.tolist(), last=last))
    assert np.allclose(np.exp(log_softmax(found)), expected / expected.sum(1, keepdims=True))


def test_counted_transitions_settle_a_sentence_that_says_nothing():
    transitions = count_transitions([[0, 1, 2]] * 20, 3, weight=1)
    assert chain_scores(np.zeros((3, 3)), np.array([0, 3]), transitions).argmax(1).tolist() == [0, 1, 2]


def test_the_temperature_undoes_overconfidence():
    draw = np.random.default_rng(0)
    scores = draw.normal(0, 2, (5000, 4))
    truth = (scores + draw.gumbel(size=scores.shape)).argmax(1)
    assert fit_temperature(3 * scores, truth) == pytest.approx(3, rel=0.1)


def test_a_few_right_answers_do_not_make_the_model_certain():
    scores = np.array([[2.0, 0], [0, 2.0]] * 3)
    assert np.exp(log_softmax(scores / fit_temperature(scores, scores.argmax(1)))).max() < 0.95
