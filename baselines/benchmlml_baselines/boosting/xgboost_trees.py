"""XGBoost (Chen and Guestrin, 2016) with the logistic loss and histogram splits."""

from typing import override

import numpy as np
import xgboost

from benchmlml.kit import Array, Matrix, check_number
from benchmlml_baselines.boosting._base import BIN_COUNT, MIN_CHILD_HESSIAN, BoostedTrees


class XGBoost(BoostedTrees):
    """XGBoost's gradient-boosted trees, with one ensemble per label.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees per label.
    learning_rate : float, default=0.1
        The shrinkage of each tree.
    colsample_bytree : float, default=0.3
        The fraction of the features that each tree may use.
    reg_lambda : float, default=1.0
        The L2 penalty on the leaf values.
    max_depth : int, default=6
        The maximum depth of a tree.
    random_state : int or None, default=0
        The seed of the feature sampling.

    Attributes
    ----------
    model_bytes_ : ndarray of uint8
        The ensembles in XGBoost's UBJSON format.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        colsample_bytree: float = 0.3,
        reg_lambda: float = 1.0,
        max_depth: int = 6,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.max_depth = max_depth
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("max_depth", self.max_depth, 1, 64, integer=True)

    @override
    def _fit_ensembles(self, X: Matrix, Y: Array, seed: int) -> None:
        parameters = {
            "objective": "binary:logistic",
            "learning_rate": self.learning_rate,
            "colsample_bytree": self.colsample_bytree,
            "reg_lambda": self.reg_lambda,
            "max_depth": self.max_depth,
            "min_child_weight": MIN_CHILD_HESSIAN,
            "max_bin": BIN_COUNT,
            "nthread": 1,
            "seed": seed,
        }
        booster = xgboost.train(parameters, xgboost.DMatrix(X, Y, nthread=1), self.n_estimators)
        self.model_bytes_ = np.frombuffer(booster.save_raw(), np.uint8)

    @override
    def _compute_logits(self, X: Matrix) -> Array:
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model_bytes_.data))
        return booster.predict(xgboost.DMatrix(X, nthread=1), output_margin=True).reshape(X.shape[0], -1)
