"""The three representations of a view, fitted on its observed training rows.

- weighted: √x times idf, L2-normalised, for a sparse view; z-scores clipped to ±5 for a dense view.
- flattened: √x, L2-normalised, for a sparse view; mid-ranks in [0, 1] for a dense view.
- absolute: √(x / max), with eight threshold indicators in place of each dense column. The squared
  distance between the indicators is the L1 distance between the ranks.

The square root keeps the sign. Densities are those of the values, whatever the storage format.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from scipy import sparse

from benchmlml.kit import Array, Matrix, dense
from benchmlml.kit.arrays import convert_to_csr
from benchmlml.kit.scaling import column_moments, column_range, compute_column_density, compute_squared_norms

type Representation = Literal["weighted", "flattened", "absolute"]

_MIN_DENSE_FRACTION = 0.35
_QUANTILE_COUNT = 256
_RANK_THRESHOLDS = (np.arange(8) + 0.5) / 8
_MAX_THRESHOLDED_COLUMNS = 256
_MAX_Z_SCORE = 5
_MAX_RELATIVE_VALUE = 1e30  # New values are clipped to this multiple of the training maximum.


@dataclass(frozen=True)
class ViewStatistics:
    """The training statistics of one view. Columns that are constant in training are dropped."""

    columns: Array
    is_sparse: bool
    magnitudes: Array
    idf: Array
    dense_columns: Array
    """Indices into `columns`: all of them in a dense view. The next three fields describe these."""
    means: Array
    deviations: Array
    quantiles: Array

    @classmethod
    def from_rows(cls, X: Matrix) -> Self | None:
        """Compute the statistics of the observed rows X, or return None if no column varies."""
        if X.shape[0] < 2:
            return None
        low, high = column_range(X)
        columns, density = np.flatnonzero(high > low), compute_column_density(X)
        if not len(columns):
            return None
        n, density, magnitudes = X.shape[0], density[columns], np.maximum(-low, high)[columns]
        is_sparse = bool(density.mean() < _MIN_DENSE_FRACTION)
        dense_columns = np.flatnonzero(density >= (_MIN_DENSE_FRACTION if is_sparse else 0))
        values = dense(X[:, columns[dense_columns]]) / magnitudes[dense_columns]
        positions = np.linspace(0, n - 1, min(n, _QUANTILE_COUNT)).round().astype(int)
        quantiles = np.sort(values.T)[:, positions]
        idf = np.log((n + 1) / (n * density + 1)) + 1
        return cls(columns, is_sparse, magnitudes, idf, dense_columns, *column_moments(values), quantiles)


class ViewRows:
    """The observed rows of one view, from which the representations are computed on demand."""

    def __init__(self, X: Matrix, statistics: ViewStatistics) -> None:
        self._statistics = statistics
        X = X if len(statistics.columns) == X.shape[1] else X[:, statistics.columns]
        self._X: Matrix = convert_to_csr(X) if statistics.is_sparse else dense(X)

    def compute_representation(self, name: Representation) -> Matrix:
        """Return the representation `name`, which is sparse for a sparse view."""
        statistics = self._statistics
        if name == "absolute":
            return self._compute_absolute_representation()
        if statistics.is_sparse:
            roots = self._compute_roots(statistics.magnitudes.max(keepdims=True).repeat(self._X.shape[1]))
            if name == "weighted":
                roots.data *= statistics.idf[roots.indices]
            norms = np.sqrt(compute_squared_norms(roots))
            return scale_rows(roots, 1 / np.where(norms > 0, norms, 1))
        if name == "flattened":
            return self._ranks
        z_scores = (self._dense_values - statistics.means) / statistics.deviations
        return z_scores.clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)

    def compute_indicators(self) -> Matrix:
        """Return 0/1 conditions: a sparse column is non-zero; a dense one is in a tail of 10% or 30%."""
        ranks = self._ranks
        tails = np.hstack([ranks > 0.9, ranks > 0.7, ranks < 0.3, ranks < 0.1])
        parts = [sparse.csr_array(self._drop_dense_columns(self._X) != 0), sparse.csr_array(tails)]
        return sparse.hstack(parts, "csr", np.float32)

    def _compute_absolute_representation(self) -> Matrix:
        if not 0 < len(self._statistics.dense_columns) <= _MAX_THRESHOLDED_COLUMNS:
            return self._compute_roots(self._statistics.magnitudes)
        indicators = np.hstack([self._ranks > threshold for threshold in _RANK_THRESHOLDS])
        indicators = indicators / np.sqrt(len(_RANK_THRESHOLDS))
        if not self._statistics.is_sparse:
            return indicators
        roots = self._drop_dense_columns(self._compute_roots(self._statistics.magnitudes))
        return stack_columns([roots, indicators])

    def _drop_dense_columns(self, X: Matrix) -> Matrix:
        return X[:, np.delete(np.arange(X.shape[1]), self._statistics.dense_columns)]

    def _compute_roots(self, magnitudes: Array) -> Matrix:
        """Return the signed square roots of the values divided by their columns' `magnitudes`."""
        X = self._X
        is_sparse = self._statistics.is_sparse
        values = _divide_and_clip(X.data, magnitudes[X.indices]) if is_sparse else self._dense_values
        roots = np.copysign(np.sqrt(np.abs(values)), values)
        return sparse.csr_array((roots, X.indices, X.indptr), X.shape) if is_sparse else roots

    @cached_property
    def _dense_values(self) -> Array:
        columns = self._statistics.dense_columns
        values = dense(self._X[:, columns]) if self._statistics.is_sparse else self._X
        return _divide_and_clip(values, self._statistics.magnitudes[columns])

    @cached_property
    def _ranks(self) -> Array:
        return _compute_mid_ranks(np.ascontiguousarray(self._dense_values.T), self._statistics.quantiles).T


class ViewSet:
    """The views of some rows. Only observed rows are kept, so that no hidden value can be read."""

    def __init__(self, observed_views: list[Matrix], mask: Array, statistics: list[ViewStatistics]) -> None:
        self.rows = [ViewRows(*pair) for pair in zip(observed_views, statistics, strict=True)]
        self.mask = mask

    def compute_representation(self, name: Representation) -> list[Matrix]:
        """Return the representation `name` of each view's observed rows."""
        return [view.compute_representation(name) for view in self.rows]

    def expand_views(self, views: list[Matrix], scales: Array) -> list[Matrix]:
        """Multiply each view by its scale, and insert zeros for its missing rows."""
        return [
            expand_rows(X * scale, mask) for X, scale, mask in zip(views, scales, self.mask.T, strict=True)
        ]

    def compute_indicators(self) -> Matrix:
        """Return the conditions of the rule learner. None holds in a missing view."""
        parts = [
            expand_rows(view.compute_indicators(), mask)
            for view, mask in zip(self.rows, self.mask.T, strict=True)
        ]
        return sparse.hstack(parts, "csr")


def scale_rows(X: Matrix, factors: Array) -> Matrix:
    """Multiply each row of X by its factor."""
    if not sparse.issparse(X):
        return X * factors[:, None]
    return sparse.csr_array((X.data * np.repeat(factors, np.diff(X.indptr)), X.indices, X.indptr), X.shape)


def stack_columns(blocks: list[Matrix]) -> Matrix:
    """Concatenate matrices horizontally. The result is sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if any(sparse.issparse(block) for block in blocks):
        return sparse.hstack([convert_to_csr(block) for block in blocks], "csr")
    return np.hstack(blocks)


def expand_rows(X: Matrix, is_observed: Array) -> Matrix:
    """Return a matrix with the rows of X where `is_observed` is true, and zeros elsewhere."""
    if is_observed.all():
        return X
    shape = (len(is_observed), X.shape[1])
    if sparse.issparse(X):
        return sparse.csr_array((X.data, X.indices, X.indptr[np.r_[0, is_observed.cumsum()]]), shape)
    expanded = np.zeros(shape, X.dtype)
    expanded[is_observed] = X
    return expanded


def compute_total_variance(X: Matrix) -> float:
    """Return the sum of the column variances, which is half the mean squared distance between rows."""
    means = X.sum(axis=0) / X.shape[0]
    return max(float(compute_squared_norms(X).mean() - means @ means), 0.0)


def _divide_and_clip(values: Array, divisors: Array) -> Array:
    with np.errstate(over="ignore"):
        return (values / divisors).clip(-_MAX_RELATIVE_VALUE, _MAX_RELATIVE_VALUE)


def _compute_mid_ranks(columns: Array, quantiles: Array) -> Array:
    ranks = np.empty(columns.shape)
    for values, levels, result in zip(columns, quantiles, ranks, strict=True):
        result[:] = levels.searchsorted(values, "left") + levels.searchsorted(values, "right")
    return ranks / (2 * quantiles.shape[1])
