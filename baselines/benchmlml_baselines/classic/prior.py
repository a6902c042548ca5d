"""The frequency baseline, which ignores the features."""

from typing import override

import numpy as np

from benchmlml.kit import Array, Estimator, Matrix, SharedWork
from benchmlml.kit.labels import compute_label_frequencies


class Prior(Estimator):
    """Scores each label by its training frequency, and predicts the labels whose frequency exceeds 0.5.

    Attributes
    ----------
    frequencies_ : ndarray of shape (l,)
        The fraction of each label's observed training entries that are positive.
    """

    score_type = "probability"

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork, label_mask: Array | None = None) -> None:
        self.frequencies_ = compute_label_frequencies(Y, label_mask)
        self.threshold_ = 0.5

    @override
    def _scores(self, X: Matrix) -> Array:
        return np.tile(self.frequencies_, (X.shape[0], 1))
