"""ML-kNN. With c the number of a row's k nearest training rows that have a label, its score is::

    P(y = 1)·P(c | y = 1) / (P(y = 1)·P(c | y = 1) + P(y = 0)·P(c | y = 0)).

All four are counted on the training rows, none of which is its own neighbour, and `smoothing` is
added to every count.
"""

from typing import override

import numpy as np
from scipy import sparse

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_boolean, check_number, neighbours
from benchmlml.kit.scaling import check_magnitude, unit_rows

_K_STEP = 10  # Candidates of a grid whose k round up to the same multiple of this share one search.


class MLkNN(Estimator):
    """Multi-label k-nearest neighbours (Zhang and Zhou, 2007).

    Parameters
    ----------
    k : int
        The number of neighbours.
    smoothing : float
        The value that is added to every count.
    normalise : bool
        Whether to measure distances between L2-normalised rows, which the paper does not.
    """

    score_type = "probability"

    def __init__(self, k: int = 10, smoothing: float = 1.0, normalise: bool = False) -> None:
        self.k = k
        self.smoothing = smoothing
        self.normalise = normalise

    @override
    def check_params(self) -> None:
        check_number("k", self.k, 1, integer=True)
        check_number("smoothing", self.smoothing, exclusive=True)
        check_boolean("normalise", self.normalise)

    @override
    def warm_up(self) -> None:
        neighbours.warm_up()

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        self.rows_ = shared.get(("knn rows", self.normalise), lambda: self._prepare_rows(X).copy())
        self.labels_ = shared.get("knn labels", lambda: Y.astype(np.int32))
        search_size = self.k + -self.k % _K_STEP
        indices = shared.get(
            ("knn", self.normalise, search_size), lambda: neighbours.nearest(self.rows_, search_size)[0]
        )
        n, label_count = Y.shape
        k = min(self.k, n - 1)
        cells = (2 * np.arange(label_count) + self.labels_) * (k + 1) + self._count_votes(indices[:, :k])
        counts = np.bincount(cells.ravel(), minlength=label_count * 2 * (k + 1)).reshape(
            label_count, 2, k + 1
        )
        totals = counts.sum(axis=2, keepdims=True)
        s = self.smoothing
        joint = (s + totals) / (2 * s + n) * (s + counts) / (s * (k + 1) + totals)
        self.posterior_ = joint[:, 1] / joint.sum(axis=1)
        self.threshold_ = 0.5

    @override
    def _scores(self, X: Matrix) -> Array:
        label_count, outcome_count = self.posterior_.shape
        indices, _ = neighbours.nearest(self.rows_, outcome_count - 1, self._prepare_rows(X))
        return self.posterior_[np.arange(label_count), self._count_votes(indices)]

    def _prepare_rows(self, X: Matrix) -> Matrix:
        if self.normalise:
            return unit_rows(X)
        check_magnitude(X)
        return X

    def _count_votes(self, indices: Array) -> Array:
        """Return how many of each row's neighbours, listed in `indices`, have each label."""
        row_count, k = indices.shape
        arrays = np.ones(indices.size, dtype=np.int32), indices.ravel(), np.arange(row_count + 1) * k
        return sparse.csr_array(arrays, shape=(row_count, len(self.labels_))) @ self.labels_
