import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso

from benchmlml.kit import DivergenceError
from benchmlml.kit.gram import Gram
from benchmlml.kit.proximal import accelerate, check_divergence, proximal_gradient, settled, soft_threshold


def test_the_momentum_is_nesterovs():
    run = accelerate([], lambda seen, _, momentum: ([*seen, momentum], 1.0), 4)
    assert_allclose(run.result, [0, 0, 0.281754, 0.434043], atol=1e-6)
    assert run.n_iter == 4


@pytest.mark.parametrize(
    ("monitors", "n_iter"),
    [([9, 5, 4.95, 1], 3), ([9, -1, 5], 2), ([0.05, 3], 1), ([9, np.nan, 1], 2)],
)
def test_a_run_ends_by_its_rule_or_by_overflow(monitors, n_iter):
    run = accelerate(0, lambda t, *_: (t + 1, monitors[t]), 10, settled(0.1))
    assert run.result == run.n_iter == n_iter


def test_soft_threshold():
    assert soft_threshold(np.array([-3, -0.5, 0, 1, 2.5]), 1).tolist() == [-2, 0, 0, 0, 1.5]


@pytest.mark.parametrize("density", [1, 0.03])
def test_proximal_gradient_solves_the_lasso_and_leaves_its_start_alone(density):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(80, 40)) * (rng.random((80, 40)) < density), rng.normal(size=(80, 3))
    gram, start = Gram(X), np.ones((40, 3))
    run = proximal_gradient(
        gram.make_hessian(np.zeros((3, 3))), X.T @ Y, start, L=gram.norm, beta=0.8, max_iter=3000
    )
    expected = Lasso(0.8 / 80, fit_intercept=False, tol=1e-13, max_iter=10**5).fit(X, Y).coef_.T
    assert_allclose(run.result, expected, atol=1e-7)
    assert (start == 1).all()


@pytest.mark.parametrize("error", [np.nan, np.inf, 5000])
def test_divergence_names_the_parameter(error):
    with pytest.raises(DivergenceError, match="alpha=8"):
        check_divergence(error, 100, "alpha=8")
