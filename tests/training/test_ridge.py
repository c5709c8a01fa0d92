import numpy as np
import pytest

from medcls.training.ridge import INTERCEPT, STRENGTH, Ridge


def problem(seed, rows=40):
    """The first view decides the answer, and the second is noise."""
    draw = np.random.default_rng(seed)
    views = draw.normal(size=(2, rows, 6)) / 6**0.5
    wanted = views[0] @ draw.normal(size=(6, 3)) + 0.1 * draw.normal(size=(rows, 3))
    groups, weights = draw.integers(0, rows // 2, rows), draw.uniform(0.3, 3, rows)
    return Ridge(views @ views.transpose(0, 2, 1), np.empty((0, rows, 3)), wanted, weights, groups)


@pytest.mark.parametrize("seed", range(3))
def test_the_errors_are_those_of_fitting_without_each_group(seed):
    ridge, strengths = problem(seed), np.array([2.0, 0.5])
    kernel, errors = np.tensordot(strengths, ridge.kernels, 1) + INTERCEPT, ridge.solved(strengths).errors
    for group in np.unique(ridge.groups):
        rest = ~(held := ridge.groups == group)
        dual = np.linalg.solve(kernel[rest][:, rest] + np.diag(1 / ridge.weights[rest]), ridge.wanted[rest])
        assert np.allclose(errors[held], ridge.wanted[held] - kernel[held][:, rest] @ dual)


@pytest.mark.parametrize("seed", range(3))
def test_tuning_favours_the_view_that_tells(seed):
    telling, noise = problem(seed).tuned().strengths
    assert noise < STRENGTH / 2 < telling / 3


def test_a_guess_is_trusted_only_as_far_as_it_is_right():
    ridge = problem(0)
    for guess, trust in ((ridge.wanted / 2, 2), (-ridge.wanted, 0)):
        assert ridge._replace(guesses=guess[None]).solved(np.ones(2)).trust == pytest.approx([trust], abs=0.2)


def test_few_rows_with_many_centred_features_do_not_give_away_their_own_labels():
    right = []
    for seed in range(20):
        features, wanted = (
            np.random.default_rng(seed).normal(size=(16, 400)) / 20,
            np.eye(2)[np.arange(16) % 2] - 0.5,
        )
        features -= features.mean(0)
        ridge = Ridge((features @ features.T)[None], np.empty((0, 16, 2)), wanted, np.ones(16), np.arange(16))
        right += list((wanted - ridge.solved(np.array([100.0])).errors).argmax(1) == wanted.argmax(1))
    assert np.mean(right) < 0.55
