"""LightGBM (Ke et al., 2017) with the logistic loss."""

from typing import Any, override

import lightgbm
import numpy as np

from benchmlml.kit import Array, Matrix, check_number
from benchmlml_baselines.boosting._base import BIN_COUNT, MIN_CHILD_HESSIAN, BoostedTrees

_RUNTIME_PARAMETERS: dict[str, Any] = {"num_threads": 1, "verbosity": -1}


class LightGBM(BoostedTrees):
    """LightGBM's gradient-boosted trees, with one ensemble per label.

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
    num_leaves : int, default=16
        The maximum number of leaves of a tree.
    min_child_samples : int, default=5
        The minimum number of training rows in a leaf.
    random_state : int or None, default=0
        The seed of the feature sampling.

    Attributes
    ----------
    model_texts_ : list of ndarray of uint8
        The ensemble of each label that has both classes, in LightGBM's text format.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        colsample_bytree: float = 0.3,
        reg_lambda: float = 1.0,
        num_leaves: int = 16,
        min_child_samples: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.colsample_bytree = colsample_bytree
        self.reg_lambda = reg_lambda
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.random_state = random_state

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("num_leaves", self.num_leaves, 2, 2**17, integer=True)
        check_number("min_child_samples", self.min_child_samples, 1, integer=True)

    @override
    def _fit_ensembles(self, X: Matrix, Y: Array, seed: int) -> None:
        parameters = _RUNTIME_PARAMETERS | {
            "objective": "binary",
            "learning_rate": self.learning_rate,
            "colsample_bytree": self.colsample_bytree,
            "reg_lambda": self.reg_lambda,
            "num_leaves": self.num_leaves,
            "min_child_samples": self.min_child_samples,
            "min_child_weight": MIN_CHILD_HESSIAN,
            "max_bin": BIN_COUNT,
            "deterministic": True,
            "force_col_wise": not self.is_sparse_,
            "force_row_wise": self.is_sparse_,
            "seed": seed,
        }
        binned_rows = lightgbm.Dataset(X, params=parameters).construct()
        self.model_texts_ = []
        for column in Y.T:
            binned_rows.set_label(np.ascontiguousarray(column))
            booster = lightgbm.train(parameters, binned_rows, self.n_estimators, keep_training_booster=True)
            self.model_texts_.append(np.frombuffer(booster.model_to_string().encode(), np.uint8))

    @override
    def _compute_logits(self, X: Matrix) -> Array:
        boosters = (lightgbm.Booster(model_str=text.tobytes().decode()) for text in self.model_texts_)
        return np.column_stack(
            [booster.predict(X, raw_score=True, **_RUNTIME_PARAMETERS) for booster in boosters]
        )
