import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmlml.kit.conjugate_gradients import solve_block_conjugate_gradients, solve_conjugate_gradients


def make_matrix(size):
    """Return a matrix whose eigenvalues decay as those of a Gram matrix of text do."""
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(size, size)))[0]
    return vectors * (1 + 1e4 / np.arange(1, size + 1) ** 1.5) @ vectors.T


@pytest.mark.parametrize("size", [5, 40, 200])
@pytest.mark.parametrize("column_count", [4, 16, 70])
def test_block_solution_with_zero_equal_and_tiny_columns(size, column_count):
    A, B = make_matrix(size), np.random.default_rng(1).normal(size=(size, column_count))
    B[:, 0], B[:, 1], B[:, 3] = 0, B[:, 2], 1e-30 * B[:, 3]
    actual = solve_block_conjugate_gradients(A.dot, B, tol=1e-12, max_iter=100)
    expected = np.linalg.solve(A, B)
    assert (np.abs(actual - expected) <= 1e-9 * np.abs(expected).max(axis=0)).all()


def test_a_single_column_needs_far_fewer_products_in_a_block():
    A, B, product_counts = make_matrix(600), np.ones((600, 1)), []

    def multiply(V):
        product_counts[-1] += 1
        return A @ V

    for solve in (solve_block_conjugate_gradients, solve_conjugate_gradients):
        product_counts.append(0)
        assert_allclose(A @ solve(multiply, B, tol=1e-12, max_iter=1000), B, atol=1e-9)
    assert 3 * product_counts[0] < product_counts[1]


@pytest.mark.parametrize("A", [make_matrix(200), np.zeros((200, 200))])
def test_an_unsolved_block_gives_none(A):
    assert solve_block_conjugate_gradients(A.dot, np.ones((200, 2)), tol=1e-12, max_iter=2) is None
