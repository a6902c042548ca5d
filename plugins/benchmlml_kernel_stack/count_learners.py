"""Two learners that count label occurrences, so that leaving a row out is a subtraction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from benchmlml.kit import Array, Matrix, dense

_PRIOR_COUNT = 3
_MAX_RULE_COUNT = 8192
_MIN_BLAS_DENSITY = 0.05
_SIMILARITY_SCALE = 12
_FREQUENCY_OFFSET = 0.01
_CHUNK_ROWS = 512


@dataclass(frozen=True)
class RuleLearner:
    """Scores a label by how much single conditions raise its frequency, which finds keywords and tails.

    With r the smoothed frequency of the label under a condition and f its overall frequency, the score is
    f + √Σ max(r − f, 0)², summed over the conditions that the row satisfies.
    """

    columns: Array
    squared_lifts: Array
    frequencies: Array

    @classmethod
    def fit_leave_one_out(
        cls, indicators: Matrix, positives: Array, label_mask: Array, frequencies: Array
    ) -> tuple[Self, Array]:
        """Return the learner, and each training row's scores from the counts of the other rows."""
        columns = np.sort(np.argsort(-indicators.sum(axis=0), kind="stable")[:_MAX_RULE_COUNT])
        B, f = indicators[:, columns], frequencies.astype(np.float32)
        row_counts = label_mask.sum(axis=0, dtype=np.float32).clip(2)
        positive_counts = dense(B.T @ sparse.csr_array(positives, dtype=np.float32))
        counts = B.sum(axis=0)[:, None] if label_mask.all() else _multiply(B.T.tocsr(), label_mask)

        def compute_squared_lifts(removed_positives: int, removed_rows: int) -> Array:
            overall = (f * row_counts - removed_positives) / (row_counts - removed_rows)
            sizes = counts - removed_rows
            excess = positive_counts - removed_positives - sizes * overall
            return (np.maximum(excess, 0) / (sizes + _PRIOR_COUNT)) ** 2

        sums = np.where(
            positives, _multiply(B, compute_squared_lifts(1, 1)), _multiply(B, compute_squared_lifts(0, 1))
        )
        return cls(columns, compute_squared_lifts(0, 0), frequencies), f + np.sqrt(sums)

    def compute_scores(self, indicators: Matrix) -> Array:
        """Return the scores of new rows."""
        return self.frequencies + np.sqrt(_multiply(indicators[:, self.columns], self.squared_lifts))


@dataclass(frozen=True)
class LabelSetLearner:
    """Averages the training label sets that resemble a row's scores, which exploits label co-occurrence.

    A label set has the weight exp(12·cos), where the cosine is between the set and the row's
    non-negative scores, both divided by √(f + 0.01).
    """

    positives: Array
    label_mask: Array
    frequencies: Array

    def compute_scores(self, scores: Array, own_indices: Array | None = None) -> Array:
        """Return the weighted label frequencies.

        `own_indices` has, for each training row, the index of its own label set to leave out, or -1.
        """
        dtype = np.float64 if own_indices is None else np.float32
        queries = (_SIMILARITY_SCALE * self._normalize_rows(scores.clip(0))).astype(dtype)
        keys = sparse.csr_array(self._normalize_rows(self.positives), dtype=dtype)
        positives = sparse.csr_array(self.positives.T, dtype=dtype)
        is_complete = self.label_mask.all()
        observed = (self.label_mask[:, :1] if is_complete else self.label_mask).T.astype(dtype)
        results = np.empty(scores.shape, dtype)
        for start in range(0, len(scores), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            weights = np.exp(keys @ queries[rows].T)
            if own_indices is not None:
                members = np.flatnonzero(own_indices[rows] >= 0)
                weights[own_indices[rows][members], members] = 0
            results[rows] = ((positives @ weights + self.frequencies[:, None]) / (observed @ weights + 1)).T
        return results

    def _normalize_rows(self, values: Array) -> Array:
        weighted = values / np.sqrt(self.frequencies + _FREQUENCY_OFFSET)
        return weighted / (np.linalg.norm(weighted, axis=1, keepdims=True) + 1e-6)


def _multiply(indicators: Matrix, table: Array) -> Array:
    table = table.astype(np.float32, copy=False)
    if indicators.nnz < _MIN_BLAS_DENSITY * indicators.shape[0] * indicators.shape[1]:
        return indicators @ table
    starts = range(0, indicators.shape[0], _CHUNK_ROWS)
    return np.vstack([dense(indicators[start : start + _CHUNK_ROWS]) @ table for start in starts])
