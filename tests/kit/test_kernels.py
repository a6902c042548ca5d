import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge

from benchmlml.kit import DivergenceError
from benchmlml.kit.distances import squared_distances
from benchmlml.kit.kernels import kernel_ridge

RNG = np.random.default_rng(0)
X, X_TEST = np.split(RNG.normal(size=(190, 12)) * (RNG.random((190, 12)) < np.linspace(0.05, 1, 12)), [120])
T = RNG.normal(size=(120, 5))


def predict_with_scikit_learn(X, T, X_test, sigma, C):
    return KernelRidge(alpha=1 / C, kernel="rbf", gamma=1 / sigma).fit(X, T).predict(X_test)


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("sigma", [0.02, 5])
def test_scores_agree_with_scikit_learn_however_small_they_are(convert, sigma):
    scores = kernel_ridge(convert(X), T, sigma, 2).scores(convert(X_TEST))
    assert_allclose(scores, predict_with_scikit_learn(X, T, X_TEST, sigma, 2), rtol=1e-8, atol=1e-300)


def test_shared_distances_give_the_same_model_and_are_not_modified():
    distances = squared_distances(X)
    assert_allclose(
        kernel_ridge(X, T, 5, 2, distances=distances).scores(X_TEST),
        predict_with_scikit_learn(X, T, X_TEST, 5, 2),
    )
    assert_array_equal(distances, squared_distances(X))


def test_a_singular_system_names_its_parameter():
    with pytest.raises(DivergenceError, match="C"):
        kernel_ridge(np.ones((3, 1)), np.eye(3), 1, 1e30)


def test_a_kernel_that_exceeds_memory_is_rejected_before_any_work():
    with pytest.raises(MemoryError, match="kernel matrix"):
        kernel_ridge(sparse.csr_array((5_000_000, 1)), np.zeros((5_000_000, 1)), 1, 1)
