"""The array types of the kit, and operations that accept both dense and sparse matrices."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

type Array = NDArray[Any]
type Matrix = Any
"""A float64 matrix, either a numpy array or a ``scipy.sparse.csr_array``."""

_CHUNK_SIZE = 2**16


def dense(X: Matrix) -> Array:
    """Convert a matrix to a numpy array.

    Parameters
    ----------
    X : array-like or sparse matrix
        The matrix. A numpy array is not copied.

    Returns
    -------
    ndarray
        The values of `X`, with its shape and dtype.
    """
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def convert_to_csr(X: Matrix) -> Matrix:
    """Convert a matrix to a float64 CSR array with sorted indices and no duplicate entries.

    A dense matrix is traversed in memory order, which is several times faster than scipy's conversion.

    Parameters
    ----------
    X : ndarray or sparse matrix of shape (n, d)
        The matrix, which is not modified. NaN counts as non-zero.

    Returns
    -------
    csr_array of shape (n, d)
        It shares its buffers with `X` if `X` already has this format.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X.astype(np.float64, copy=False))
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X
    if X.flags.f_contiguous and not X.flags.c_contiguous:
        return convert_to_csr(X.T).T.tocsr()
    rows, columns = np.divmod(np.flatnonzero(X != 0), X.shape[1])
    row_starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return sparse.csr_array((X[rows, columns].astype(np.float64, copy=False), columns, row_starts), X.shape)


def iterate_csr_chunks(X: Matrix) -> Iterator[tuple[Array, Array]]:
    """Iterate over the stored entries of a CSR matrix in chunks that fit in the CPU cache.

    Parameters
    ----------
    X : csr_array of shape (n, d)
        The matrix.

    Yields
    ------
    values, columns : ndarray
        Views of ``X.data`` and ``X.indices``.
    """
    for start in range(0, X.nnz, _CHUNK_SIZE):
        yield X.data[start : start + _CHUNK_SIZE], X.indices[start : start + _CHUNK_SIZE]


def get_view_slices(views: Sequence[int] | None, n_features: int) -> list[slice]:
    """Return the column range of each view.

    Parameters
    ----------
    views : sequence of int or None
        The column count of each view. None means one view.
    n_features : int
        The total column count.

    Returns
    -------
    list of slice
        One slice per view.

    Raises
    ------
    ValueError
        If a count is not positive, or the counts do not sum to `n_features`.
    """
    counts = [n_features] if views is None else list(views)
    if sum(counts) != n_features or min(counts) < 1:
        raise ValueError(
            f"views={tuple(counts)} must be positive and add up to the {n_features} columns of X."
        )
    return [slice(start, stop) for start, stop in pairwise(np.cumsum([0, *counts]).tolist())]


def split_views(X: Matrix, views: Sequence[int] | None) -> list[Matrix]:
    """Split a matrix into its views.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The concatenated views.
    views : sequence of int or None
        The column count of each view. None means one view.

    Returns
    -------
    list of ndarray or csr_array
        One column block per view, in the format of `X`.

    Raises
    ------
    ValueError
        If a count is not positive, or the counts do not sum to d.
    """
    return [X[:, columns] for columns in get_view_slices(views, X.shape[1])]
