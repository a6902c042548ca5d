"""Replaces missing values and hidden views with the means of the observed training values."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, get_view_slices
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import column_range

_MAX_SPARSE_DENSITY = 0.25


def get_stored_values(X: Matrix) -> Array:
    """Return a view of the entries that X stores."""
    return X.data if sparse.issparse(X) else X


def impute_values(X: Matrix, column_values: Array) -> Matrix:
    """Return X, or a copy in which each NaN is its column's entry of `column_values`."""
    missing = np.isnan(get_stored_values(X))
    if not missing.any():
        return X
    X = X.copy()
    columns = X.indices[missing] if sparse.issparse(X) else np.nonzero(missing)[1]
    get_stored_values(X)[missing] = column_values[columns]
    return X


def compute_observed_means(X: Matrix) -> Array:
    """Return each column's mean over the values that are not NaN; 0 if it has none."""
    row_count, column_count = X.shape
    missing = np.isnan(get_stored_values(X))
    if not missing.any():
        return X.sum(axis=0) / max(row_count, 1)
    observed_counts = row_count - (
        np.bincount(X.indices[missing], minlength=column_count) if sparse.issparse(X) else missing.sum(axis=0)
    )
    means = impute_values(X, np.zeros(column_count)).sum(axis=0) / np.maximum(observed_counts, 1)
    # A mean that rounding puts outside the column's range would make a constant column vary.
    low = column_range(impute_values(X, np.full(column_count, np.inf)))[0]
    high = column_range(impute_values(X, np.full(column_count, -np.inf)))[1]
    return np.where(observed_counts > 0, np.clip(means, low, high), 0.0)


def erase_hidden_views(X: Matrix, views: Sequence[int], view_mask: Array) -> Matrix:
    """Set the hidden views of X to 0, in place."""
    if sparse.issparse(X):
        rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        X.data[~view_mask[rows, np.repeat(np.arange(len(views)), views)[X.indices]]] = 0
        X.eliminate_zeros()
    else:
        for is_observed, columns in zip(view_mask.T, get_view_slices(views, X.shape[1]), strict=True):
            X[~is_observed, columns] = 0
    return X


def fill_hidden_views(X: Matrix, views: Sequence[int], view_mask: Array, means: Array) -> Matrix:
    """Write `means` into the erased views of X. A sparse X becomes dense if that fills much of it."""
    if sparse.issparse(X):
        stored_count = X.nnz + int((~view_mask).sum(axis=0) @ np.asarray(views))
        require_memory(12 * stored_count, "the means that replace the hidden views")
        if stored_count < _MAX_SPARSE_DENSITY * X.shape[0] * X.shape[1]:
            means_by_view = sparse.csr_array((means, np.arange(len(means)), np.cumsum([0, *views])))
            X = X + sparse.csr_array(~view_mask, dtype=np.float64) @ means_by_view
            X.sort_indices()
            return X
        X = X.toarray()
    for is_observed, columns in zip(view_mask.T, get_view_slices(views, X.shape[1]), strict=True):
        X[~is_observed, columns] = means[columns]
    return X
