import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from benchmlml.kit.labels import column_cosine, density_targets, label_cosine, laplacian

Y = np.array([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 0]], dtype=float)


def test_an_absent_label_counts_as_always_positive():
    half = 0.5**0.5
    assert_allclose(label_cosine(Y), [[1, half, half], [half, 1, 0.5], [half, 0.5, 1]])


def test_a_zero_column_has_cosine_zero():
    assert column_cosine(Y)[2].tolist() == [0, 0, 0]


def test_the_laplacian_takes_row_sums():
    A, expected = np.array([[0, 2], [1, 5]]), [[2, -2], [-1, 1]]
    assert laplacian(A).tolist() == expected
    assert laplacian(sparse.csr_array(A)).toarray().tolist() == expected


def test_density_targets():
    assert_allclose(density_targets(Y)[1], [1 + 2 / 3, -1 - 3 / 9, -1 - 4 / 9])
    assert density_targets(np.zeros((2, 1))).tolist() == [[-2], [-2]]
