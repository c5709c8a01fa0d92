from itertools import pairwise, product

import numpy as np
import pytest

from medcls.compute import paddle
from medcls.models.hsln.crf import Chains, Crf
from medcls.targets.chain import chain_scores
from medcls.targets.one_label import log_softmax

NOISE = np.random.default_rng(0)
VALUES = {"first": NOISE.normal(size=3), "between": NOISE.normal(size=(3, 3)), "last": NOISE.normal(size=3)}
SCORES = NOISE.normal(size=(8, 3)).astype(np.float32)


@pytest.fixture
def crf():
    crf = Crf(3)
    for name, weight in crf.named_parameters():
        weight.set_value(VALUES[name].astype(np.float32))
    return crf


def probability(scores, targets):
    """By listing every path."""
    total = agreeing = 0
    for path in product(range(3), repeat=len(scores)):
        score = VALUES["first"][path[0]] + VALUES["last"][path[-1]] + scores[range(len(path)), path].sum()
        weight = np.exp(score + sum(VALUES["between"][pair] for pair in pairwise(path)))
        total += weight
        agreeing += weight * all(target in (-1, label) for target, label in zip(targets, path, strict=True))
    return agreeing / total


@pytest.mark.parametrize("targets", [[0, 2, 1, 1, 2, 0, 0, 1], [-1, 2, -1, 1, -1, 0, 0, -1]])
def test_loss_equals_brute_force(crf, targets):
    loss = crf.loss(paddle.to_tensor(SCORES), Chains.of(np.array(targets), np.array([4, 1, 3]), 3))
    expected = -sum(np.log(probability(SCORES[a:b], targets[a:b])) for a, b in pairwise([0, 4, 5, 8]))
    assert float(loss) == pytest.approx(expected, abs=1e-4)


def test_inference_decodes_the_same_chain(crf):
    marginals = np.exp(log_softmax(chain_scores(SCORES[:3], np.array([0, 3]), crf.transitions())))
    assert marginals[1] == pytest.approx([probability(SCORES[:3], [-1, k, -1]) for k in range(3)], abs=1e-5)
