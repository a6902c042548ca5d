"""The base of the problem transformations: logistic regression on L2-normalised rows."""

from abc import abstractmethod
from typing import Any, override

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number
from benchmlml.kit.scaling import unit_rows
from benchmlml.kit.sparse_products import convert_to_fastest_format


class Transformation(Estimator):
    """A label with one class in training scores that class, and is not passed to the transformation."""

    score_type = "probability"

    def __init__(self, C: float = 10.0) -> None:
        self.C = C

    @override
    def check_params(self) -> None:
        check_number("C", self.C, exclusive=True)

    @abstractmethod
    def _fit_varying(self, X: Matrix, Y: Array) -> None:
        """Learn from L2-normalised rows and the labels that have both classes."""

    @abstractmethod
    def _score_varying(self, X: Matrix) -> Array:
        """Return those labels' scores, between 0 and 1, for L2-normalised rows."""

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        self.frequencies_ = Y.mean(axis=0)
        self.varying_ = np.flatnonzero(np.ptp(Y, axis=0))
        if len(self.varying_):
            self._fit_varying(
                shared.get("logistic rows", lambda: _prepare_rows(X)), Y[:, self.varying_].astype(int)
            )
        self.threshold_ = 0.5

    @override
    def _scores(self, X: Matrix) -> Array:
        scores = np.tile(self.frequencies_, (X.shape[0], 1))
        if len(self.varying_):
            scores[:, self.varying_] = self._score_varying(unit_rows(X))
        return scores

    def _fit_transformation(self, transformation: Any, X: Matrix, Y: Array) -> Any:
        """Fit one of scikit-multilearn's classes over logistic regression."""
        learner = LogisticRegression(alpha=1 / self.C, max_iter=1000)
        return transformation(learner, require_dense=[not sparse.issparse(X), True]).fit(X, Y)


def _prepare_rows(X: Matrix) -> Matrix:
    """Return L2-normalised rows, in the fastest format. scikit-multilearn takes no `csr_array`."""
    U = unit_rows(convert_to_fastest_format(X))
    return sparse.csr_matrix(U) if sparse.issparse(U) else U
