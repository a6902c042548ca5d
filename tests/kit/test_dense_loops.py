import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmlml.kit.dense_loops import apply_gaussian, multiply_rows, multiply_symmetric


def test_the_gaussian_equals_numpy_over_the_whole_range():
    squared = np.append(0, np.geomspace(1e-18, 1400, 5000))[None]
    assert_allclose(apply_gaussian(squared, 2, squared.copy()), np.exp(-squared / 2), rtol=5e-16)


def test_the_gaussian_adds_the_offset_and_is_zero_below_the_lowest_exponent():
    out = np.full((1, 5), 7.0)
    apply_gaussian(np.array([[1.0, 2, 1e300, np.inf]]), 1, out, np.ones((1, 5)), lowest=-2.5)
    assert_allclose(out, [[np.exp(-2), 0, 0, 0, 7]])


@pytest.mark.parametrize("size", [1, 3, 4, 9, 50])
@pytest.mark.parametrize("vector_count", [1, 3, 5])
def test_products_equal_numpy(size, vector_count):
    rng = np.random.default_rng(0)
    V, A = rng.normal(size=(vector_count, size)), rng.normal(size=(size, size))
    assert_allclose(multiply_rows(V, A), V @ A.T, atol=1e-13)
    assert_allclose(multiply_symmetric(V, A), V @ (np.tril(A) + np.tril(A, -1).T), atol=1e-13)
