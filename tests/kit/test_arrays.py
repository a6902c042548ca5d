import numpy as np
import pytest
from scipy import sparse

from benchmlml.kit.arrays import convert_to_csr


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, sparse.coo_matrix, sparse.csc_array])
def test_csr_conversion_equals_scipy(convert):
    X = np.array([[0, 2, 0, np.nan], [0, 0, 0, 0], [3, 0, -1, 0]], dtype=np.float32)
    actual, expected = convert_to_csr(convert(X)), sparse.csr_array(X)
    assert isinstance(actual, sparse.csr_array)
    assert actual.dtype == np.float64
    for name in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


def test_duplicate_entries_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]), shape=(1, 2))
    np.testing.assert_array_equal(convert_to_csr(X).data, [2, 5])
    assert X.nnz == 3
