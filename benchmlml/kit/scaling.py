"""Row and column scaling for dense and CSR matrices, over the whole float64 range. No input is modified."""

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, dense, iterate_csr_chunks

_MAX_SAFE_MAGNITUDE = 1e140
"""Sums of squares of values between this and its reciprocal neither overflow nor underflow."""


def compute_squared_norms(X: Matrix) -> Array:
    """Compute the squared Euclidean norm of each row.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.

    Returns
    -------
    ndarray of shape (n,)
        The squared norms.
    """
    if not sparse.issparse(X):
        return np.einsum("ij,ij->i", X, X)
    return _reduce_rows(np.add, X, np.square(X.data, dtype=float))


def compute_column_density(X: Matrix) -> Array:
    """Compute the fraction of non-zero entries in each column.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.

    Returns
    -------
    ndarray of shape (d,)
        The fractions.
    """
    if not sparse.issparse(X):
        return (X != 0).sum(axis=0) / X.shape[0]
    counts = np.zeros(X.shape[1], dtype=np.int64)
    for values, columns in iterate_csr_chunks(X):
        np.add.at(counts, columns, (values != 0).astype(np.int64))
    return counts / X.shape[0]


def find_zero_rows(X: Matrix) -> Array:
    """Find the rows that have no non-zero entry.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.

    Returns
    -------
    ndarray of int
        Their indices, in ascending order.
    """
    return np.flatnonzero(~(_reduce_rows(np.logical_or, X, X.data != 0) if sparse.issparse(X) else X.any(1)))


def divide_rows(X: Matrix, divisors: Array) -> Matrix:
    """Divide each row by a number.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.
    divisors : ndarray of shape (n,)
        One non-zero divisor per row.

    Returns
    -------
    ndarray or csr_array of shape (n, d)
        A new matrix in the format of `X`.
    """
    if not sparse.issparse(X):
        return X / divisors[:, None]
    return _replace_values(X, X.data / np.repeat(divisors, np.diff(X.indptr)))


def append_ones(X: Matrix) -> Matrix:
    """Append a column of ones.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.

    Returns
    -------
    ndarray or csr_array of shape (n, d + 1)
        A new matrix in the format of `X`.
    """
    n, d = X.shape
    if not sparse.issparse(X):
        return np.hstack([X, np.ones((n, 1))])
    values, columns = np.insert(X.data, X.indptr[1:], 1), np.insert(X.indices, X.indptr[1:], d)
    return sparse.csr_array((values, columns, X.indptr + np.arange(n + 1, dtype=X.indptr.dtype)), (n, d + 1))


def unit_rows(X: Matrix) -> Matrix:
    """Divide each row by its Euclidean norm. A zero row becomes the constant row 1/√d.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        Finite values of any magnitude.

    Returns
    -------
    ndarray or csr_array of shape (n, d)
        A new matrix in the format of `X`.
    """
    with np.errstate(over="ignore"):
        norms = np.sqrt(compute_squared_norms(X))
    if (extreme := np.flatnonzero(_is_extreme(norms))).size:
        rows, magnitudes = abs(X[extreme]), np.ones(len(norms))
        magnitudes[extreme] = _reduce_rows(np.maximum, rows, rows.data) if sparse.issparse(X) else rows.max(1)
        if magnitudes[extreme].any():
            X = divide_rows(X, np.where(magnitudes > 0, magnitudes, 1))
            norms = np.sqrt(compute_squared_norms(X))
    is_zero = norms == 0
    scaled, constant = divide_rows(X, np.where(is_zero, 1, norms)), X.shape[1] ** -0.5
    if not sparse.issparse(X):
        scaled[is_zero] = constant
    elif is_zero.any():
        d, zero_count = X.shape[1], np.count_nonzero(is_zero)
        row_starts = d * np.append(0, is_zero.cumsum())
        filler = np.full(d * zero_count, constant), np.tile(np.arange(d), zero_count), row_starts
        scaled += sparse.csr_array(filler, X.shape)
    return scaled


def column_range(X: Matrix) -> tuple[Array, Array]:
    """Compute the minimum and maximum of each column, including the implicit zeros of a sparse matrix.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.

    Returns
    -------
    low, high : ndarray of shape (d,)
        The minima and the maxima.
    """
    if not sparse.issparse(X):
        return X.min(axis=0), X.max(axis=0)
    low = np.where(compute_column_density(X) < 1, 0, np.inf)
    high = 0 - low
    for values, columns in iterate_csr_chunks(X):
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
    return low, high


def column_moments(X: Matrix) -> tuple[Array, Array]:
    """Compute the mean and the standard deviation (with the divisor n) of each column.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        Finite values of any magnitude.

    Returns
    -------
    mean, deviation : ndarray of shape (d,)
        A constant column gets exactly its value and 1, so that its z-scores are exactly 0.
    """
    n, d = X.shape
    low, high = column_range(X)
    magnitudes = np.maximum(high, -low)
    units = np.where(_is_extreme(magnitudes) & (magnitudes > 0), magnitudes, 1)
    if (units != 1).any():
        X = _replace_values(X, X.data / units[X.indices]) if sparse.issparse(X) else X / units
    mean = X.sum(axis=0) / n
    if sparse.issparse(X):
        stored = np.bincount(X.indices, (X.data - mean[X.indices]) ** 2, d)
        squares = stored + (n - np.bincount(X.indices, minlength=d)) * mean**2
    else:
        squares = compute_squared_norms((X - mean).T)
    deviation = np.sqrt(squares / n) * units
    is_constant = (low == high) | (deviation == 0)
    return np.where(is_constant, low, mean * units), np.where(is_constant, 1.0, deviation)


def min_max(X: Matrix, low: Array, high: Array) -> Matrix:
    """Map each column's interval [`low`, `high`] to [0, 1], and clip the values outside it.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        Finite values of any magnitude.
    low, high : ndarray of shape (d,)
        The bounds, as from `column_range`. Where they are equal, the divisor is 1.

    Returns
    -------
    ndarray or csr_array of shape (n, d)
        A sparse `X` stays sparse unless some `low` is negative, which moves its zeros.
    """
    with np.errstate(over="ignore"):
        if np.isinf(high - low).any():
            factors = np.where(np.isinf(high - low), 0.5, 1)
            X, low, high = dense(X) * factors, low * factors, high * factors
        span = np.where(high > low, high - low, 1.0)
        if sparse.issparse(X) and low.min() >= 0:
            return _replace_values(X, np.clip((X.data - low[X.indices]) / span[X.indices], 0, 1))
        return np.clip((dense(X) - low) / span, 0, 1)


def find_excessive_value(X: Matrix, limit: float) -> tuple[int, float] | None:
    """Find the first value whose magnitude exceeds a limit. NaN does not exceed it.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The matrix.
    limit : float
        The largest absolute value allowed.

    Returns
    -------
    tuple of int and float, or None
        The value's column and the value; None if there is no such value.
    """
    values = X.data if sparse.issparse(X) else X
    if max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)) <= limit:
        return None
    rows, columns = (abs(X) > limit).nonzero()
    return int(columns[0]), float(X[rows[0], columns[0]])


def check_magnitude(X: Matrix, limit: float = _MAX_SAFE_MAGNITUDE) -> None:
    """Check that no feature is too large for an algorithm that does not scale its input.

    Parameters
    ----------
    X : ndarray or csr_array of shape (n, d)
        The features.
    limit : float
        The largest absolute value allowed. The default keeps sums of squares finite.

    Raises
    ------
    ValueError
        If a value exceeds `limit`. The message names its column.
    """
    if found := find_excessive_value(X, limit):
        column, value = found
        raise ValueError(
            f"Column {column} of X has a value of magnitude {abs(value):g}, which "
            f"exceeds this algorithm's limit of {limit:g}. Scale the features."
        )


def _is_extreme(magnitudes: Array) -> Array:
    return (magnitudes > _MAX_SAFE_MAGNITUDE) | (magnitudes < 1 / _MAX_SAFE_MAGNITUDE)


def _replace_values(X: Matrix, values: Array) -> Matrix:
    return sparse.csr_array((values, X.indices.copy(), X.indptr.copy()), X.shape)


def _reduce_rows(operation: np.ufunc, X: Matrix, values: Array) -> Array:
    """Reduce `values`, one per stored entry of the CSR matrix X, within each row. An empty row gives 0."""
    result, nonempty = np.zeros(X.shape[0], values.dtype), np.diff(X.indptr) > 0
    result[nonempty] = operation.reduceat(values[: X.nnz], X.indptr[:-1][nonempty])
    return result
