import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from benchmlml.kit import DivergenceError, gram
from benchmlml.kit.gram import Gram
from benchmlml.kit.spectral import spectral_norm

SHAPES = [
    (300, 40, 1),
    (300, 40, 0.1),
    (30, 50, 1),
    (20, 90, 1),
    (60, 200, 0.03),
    (400, 200, 0.01),
    (1, 1, 1),
]


def make_features(n, d, density):
    rng = np.random.default_rng(n + d)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    X[:, 1:2] = 0
    return X, rng


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("max_formed_size", [8192, 10])
def test_every_route_agrees_with_numpy(shape, convert, max_formed_size, monkeypatch):
    monkeypatch.setattr(gram, "_MAX_FORMED_SIZE", max_formed_size)
    X, rng = make_features(*shape)
    (n, d), G, actual = X.shape, X.T @ X, Gram(convert(X))
    W, T, D = rng.normal(size=(d, 3)), rng.normal(size=(n, 3)), rng.normal(size=(3, 3))
    T[:, 1] = 0
    assert actual.compute_quadratic_form(W) == pytest.approx(np.trace(W.T @ G @ W))
    assert_allclose(actual.make_hessian(D)(W), G @ W + W @ D, atol=1e-11)
    assert_allclose(actual.matrix, G, atol=1e-11)
    assert actual.norm == pytest.approx(np.linalg.norm(G, 2), rel=1e-13)
    for weight in (0.5, 70, 0.5):
        system = G + weight * np.eye(d)
        assert_allclose(actual.solve(W, weight), np.linalg.solve(system, W), atol=1e-10)
        assert_allclose(actual.ridge(T, weight), np.linalg.solve(system, X.T @ T), atol=1e-10)
    assert not actual.ridge(T, 1)[1:2].any()


@pytest.mark.parametrize("width", [1, 15, 16, 17, 32, 45, 100])
def test_sparse_products_hold_for_any_number_of_labels(width):
    X, rng = make_features(60, 200, 0.03)
    W = rng.normal(size=(200, width))
    assert_allclose(Gram(X) @ W, X.T @ (X @ W), atol=1e-12)
    assert_allclose(Gram(X) @ np.asfortranarray(W), X.T @ (X @ W), atol=1e-12)


def test_a_ridge_weight_lost_in_rounding_is_an_error():
    with pytest.raises(DivergenceError, match="singular for the ridge weight 1e-30"):
        Gram(np.ones((4, 3))).ridge(np.ones((4, 1)), 1e-30)


@pytest.mark.parametrize("shape", [(5, 5), (250, 250), (210, 300), (300, 3)])
@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
def test_spectral_norm_is_the_largest_singular_value(shape, scale):
    A = np.random.default_rng(0).normal(size=shape)
    assert spectral_norm(scale * A) == pytest.approx(scale * np.linalg.norm(A, 2), rel=1e-13, abs=0)


def test_spectral_norm_separates_nearly_equal_singular_values():
    values = np.r_[1, 1 - 1e-7, np.linspace(0.999, 0, 298)]
    assert spectral_norm(np.diag(values)) == pytest.approx(1, rel=1e-13)


@pytest.mark.parametrize("shape", [(60, 200, 0.03), (400, 200, 0.01)])
@pytest.mark.parametrize(("iteration_count", "is_factorised"), [(100, False), (1, True)])
def test_block_iterations_fall_back_to_a_factorisation(shape, iteration_count, is_factorised, monkeypatch):
    monkeypatch.setattr(gram, "_MIN_ITER", 1)
    monkeypatch.setattr(Gram, "_count_affordable_iterations", lambda *_: iteration_count)
    X, rng = make_features(*shape)
    T, operator = rng.normal(size=(len(X), 3)), Gram(X)
    expected = np.linalg.solve(X.T @ X + 0.1 * np.eye(X.shape[1]), X.T @ T)
    assert_allclose(actual := operator.ridge(T, 0.1), expected, atol=1e-10)
    assert not actual[1].any()
    assert bool(operator._factors) == is_factorised
