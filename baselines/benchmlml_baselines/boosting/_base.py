"""The input conversion and the treatment of constant labels that the two boosting libraries share."""

from abc import abstractmethod
from typing import override

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils import check_random_state

from benchmlml.kit import Array, Estimator, Matrix, SharedWork, check_number, dense
from benchmlml.kit.arrays import convert_to_csr
from benchmlml.kit.scaling import column_range
from benchmlml.kit.sparse_products import convert_to_fastest_format

BIN_COUNT = 63
MIN_CHILD_HESSIAN = 0.01
"""A row of a label with frequency f has the Hessian f(1 − f), so a large bound prevents rare splits."""


class BoostedTrees(Estimator):
    """One ensemble per label, on one thread. A constant label gets its smoothed frequency."""

    score_type = "probability"
    n_estimators: int
    learning_rate: float
    colsample_bytree: float
    reg_lambda: float
    random_state: int | None

    @abstractmethod
    def _fit_ensembles(self, X: Matrix, Y: Array, seed: int) -> None:
        """Fit the labels that have both classes."""

    @abstractmethod
    def _compute_logits(self, X: Matrix) -> Array:
        """Return the logits of the labels that have both classes."""

    @override
    def check_params(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, integer=True)
        check_number("learning_rate", self.learning_rate, 0, 1, exclusive=True)
        check_number("colsample_bytree", self.colsample_bytree, 0, 1, exclusive=True)
        check_number("reg_lambda", self.reg_lambda)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        low, high = column_range(X)
        # Powers of two bring every column into float32's range without rounding.
        self.column_scales_ = np.ldexp(1.0, -np.frexp(np.maximum(-low, high))[1].clip(-1000, 1000))
        self.is_sparse_ = sparse.issparse(convert_to_fastest_format(X))
        self.frequencies_ = (Y.sum(axis=0) + 0.5) / (len(Y) + 1)
        self.threshold_ = 0.5
        self.varying_labels_ = np.flatnonzero(np.ptp(Y, axis=0) * (high > low).any())
        if len(self.varying_labels_):
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            self._fit_ensembles(self._convert_features(X), Y[:, self.varying_labels_], seed)

    @override
    def _scores(self, X: Matrix) -> Array:
        probabilities = np.tile(self.frequencies_, (X.shape[0], 1))
        if len(self.varying_labels_):
            logits = self._compute_logits(self._convert_features(X))
            probabilities[:, self.varying_labels_] = expit(logits, dtype=np.float64)
        return probabilities

    def _convert_features(self, X: Matrix) -> Matrix:
        """Use the format that the training values selected: XGBoost reads an unstored zero as missing."""
        if not self.is_sparse_:
            return (dense(X) * self.column_scales_).clip(-2, 2).astype(np.float32)
        scaled = sparse.csr_matrix(convert_to_csr(X), copy=True)
        scaled.data = (scaled.data * self.column_scales_[scaled.indices]).clip(-2, 2).astype(np.float32)
        scaled.eliminate_zeros()
        return scaled
