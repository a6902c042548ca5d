import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from benchmlml.kit.linear import DesignMatrix, LeastSquares, LinearEstimator
from benchmlml.kit.proximal import SolverResult


class UnitRidge(LinearEstimator):
    ones = True

    def _fit(self, X, Y, shared):
        problem = self._least_squares(X, shared, lambda: Y)
        self._accept(problem, SolverResult(problem.ridge(3), 1))


def build_reference_design(X):
    return np.c_[normalize(np.where(X.any(axis=1, keepdims=True), X, 1)), np.ones(len(X))]


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("zero_rows", [[], [4], [0, 7, 8]])
@pytest.mark.parametrize(("d", "density"), [(12, 0.9), (150, 0.06)])
def test_zero_rows_and_zero_features_give_the_reference_model(convert, zero_rows, d, density):
    rng = np.random.default_rng(0)
    X, Y = rng.random((40, d)) * (rng.random((40, d)) < density), rng.integers(2, size=(40, 3)).astype(float)
    X[zero_rows] = X[:, 2] = 0
    reference = build_reference_design(X)
    expected = Ridge(3, fit_intercept=False).fit(reference, Y)
    model = UnitRidge().fit(convert(X), Y)
    assert_allclose(np.c_[model.coef_, model.intercept_], expected.coef_, atol=1e-12)
    assert_allclose(model.decision_function(convert(X)), expected.predict(reference), atol=1e-12)

    problem = LeastSquares(DesignMatrix(convert(X), ones=True), Y)
    W = problem.ridge(3)
    assert_allclose(problem.design.compute_scores(W), expected.predict(reference), atol=1e-12)
    assert_allclose(problem.design.X @ W, expected.predict(reference), atol=1e-12)
    assert problem.compute_error(W) == pytest.approx(((expected.predict(reference) - Y) ** 2).sum())


def test_a_large_sparse_matrix_with_empty_rows_needs_no_square_matrix():
    rng = np.random.default_rng(0)
    X = sparse.random_array((20_000, 12_000), density=2e-4, format="csr", rng=rng)
    assert (np.diff(X.indptr) == 0).sum() > 1000
    model = UnitRidge()
    model.warm_up()
    tracemalloc.start()
    model.fit(X, rng.integers(2, size=(20_000, 2))).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
