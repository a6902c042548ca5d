"""The feature scaling that every algorithm's input receives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmlml.kit.arrays import Array, Matrix, get_view_slices, iterate_csr_chunks
from benchmlml.kit.memory import require_memory
from benchmlml.kit.scaling import column_moments, column_range, compute_column_density, compute_squared_norms

_MIN_COLUMN_MAGNITUDE = 0.1
_MIN_SQUARED_ROW_NORM = 0.8


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps column j of X to `(X[:, j] - offset[j]) / divisor[j]`."""

    offset: Array
    divisor: Array

    def transform(self, X: Matrix) -> Matrix:
        """Return the scaled X. To save memory, X may be overwritten."""
        offset, divisor = self.offset, self.divisor
        if not offset.any() and (divisor == 1).all():
            return X
        if sparse.issparse(X) and np.count_nonzero(offset) > X.shape[1] / 2:
            require_memory(
                16 * X.shape[0] * X.shape[1], "centring the sparse features (scale 'auto' keeps them sparse)"
            )
            X = X.toarray()
        if not sparse.issparse(X):
            X -= offset
            X /= divisor
            return X
        if offset.any() and offset[compute_column_density(X) < 1].any():  # Zeros move, and so must be stored.
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(offset[None, :])
            X.sort_indices()
            offset = np.zeros_like(offset)
        for values, columns in iterate_csr_chunks(X):
            values -= offset[columns]
            values /= divisor[columns]
        X.eliminate_zeros()
        return X


def fit_scaler(X: Matrix, views: Sequence[int] | None, method: str) -> Scaler:
    """Fit the scaling `method`, one of the protocol's `SCALES`, to training rows without NaN."""
    if method == "none" or X.shape[0] == 0:
        return Scaler(np.zeros(X.shape[1]), np.ones(X.shape[1]))
    if method == "zscore":
        return Scaler(*column_moments(X))
    low, high = column_range(X)
    offset, divisor = low, high - low
    if method == "auto":
        magnitude = np.maximum(-low, high)
        has_zeros = compute_column_density(X) < 1
        offset, divisor = np.where(has_zeros, 0.0, offset), np.where(has_zeros, magnitude, divisor)
        for columns in get_view_slices(views, X.shape[1]):
            if _is_normalised(X, columns, magnitude[columns]):
                offset[columns], divisor[columns] = 0.0, 1.0
    return Scaler(offset, np.where(divisor > 0, divisor, 1.0))


def _is_normalised(X: Matrix, columns: slice, magnitude: Array) -> bool:
    """Return True if a view lies in [-1, 1] because its columns or rows were scaled, not for its units."""
    if magnitude.max() > 1:
        return False
    if not magnitude.any() or np.median(magnitude[magnitude > 0]) >= _MIN_COLUMN_MAGNITUDE:
        return True
    squared_norms = compute_squared_norms(X[:, columns])
    return bool(squared_norms.sum() >= _MIN_SQUARED_ROW_NORM * max(int(np.count_nonzero(squared_norms)), 1))
