import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from benchmlml.kit.distances import squared_distances

FORMATS = [np.array, sparse.csr_array]


def make_mixed_columns(n, seed):
    """Return columns from nearly empty to dense, so that both products are used."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 40)) * (rng.random((n, 40)) < np.geomspace(0.01, 1, 40))


@pytest.mark.parametrize("convert", FORMATS)
@pytest.mark.parametrize("columns", [slice(None), slice(10), slice(-2, None), slice(0)])
def test_distances_within_a_matrix_agree_with_scipy_and_are_symmetric(convert, columns):
    X = make_mixed_columns(150, 0)[:, columns]
    distances = squared_distances(convert(X))
    assert_allclose(distances, cdist(X, X, "sqeuclidean"), rtol=1e-10)
    assert_array_equal(distances, distances.T)


@pytest.mark.parametrize("convert_a", FORMATS)
@pytest.mark.parametrize("convert_b", FORMATS)
def test_copies_are_at_exactly_zero_and_near_copies_keep_their_digits(convert_a, convert_b):
    B = make_mixed_columns(70, 1)
    A = np.vstack([B, B + 1e-4 * make_mixed_columns(70, 2), make_mixed_columns(5, 3)])
    distances = squared_distances(convert_a(A), convert_b(B))
    assert not distances.diagonal().any()
    assert_allclose(distances, cdist(A, B, "sqeuclidean"), rtol=1e-9)


def test_a_large_offset_costs_no_accuracy():
    X = make_mixed_columns(50, 4) + 1e9
    assert_allclose(squared_distances(X), cdist(X, X, "sqeuclidean"), rtol=1e-10)


def test_features_whose_squares_overflow_are_rejected():
    with pytest.raises(ValueError, match="too large"):
        squared_distances(np.array([[1e200], [-1e200]]))


def test_a_matrix_that_exceeds_memory_is_rejected_before_any_work():
    with pytest.raises(MemoryError, match="5,000,000"):
        squared_distances(sparse.csr_array((5_000_000, 1)))
