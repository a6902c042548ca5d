"""Runs a trivial task in a template, so that its forks inherit the filled caches of the harness."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from benchmlml.data.dataset import Dataset
from benchmlml.data.split import Split
from benchmlml.evaluation.hookimpls import METRICS
from benchmlml.evaluation.protocol import Protocol
from benchmlml.evaluation.scoring import apply_metrics
from benchmlml.evaluation.task import evaluate_task
from benchmlml.kit.arrays import Array
from benchmlml.modeling.estimator_spec import EstimatorSpec
from benchmlml.results.array_archive import pack_outputs

_REPETITION_COUNT = 3  # The interpreter rewrites bytecode during the first calls, which copies its pages.


class _LinearScorer(BaseEstimator):
    def fit(self, X: Array, Y: Array) -> Self:
        self.weights_ = X.T @ Y
        return self

    def decision_function(self, X: Array) -> Array:
        return X @ self.weights_

    def predict(self, X: Array) -> Array:
        return self.decision_function(X) > 0


def warm_up_harness() -> None:
    """Evaluate an estimator of our own on generated rows.

    This also seeds the global random generators, so that what user code draws while it is imported is
    the same in every run.
    """
    X = np.random.default_rng(0).normal(size=(12, 3))
    data, split = Dataset(X, X > 0), Split.from_test_indices(len(X), np.arange(4))
    for _ in range(_REPETITION_COUNT):
        output = evaluate_task(
            EstimatorSpec(_LinearScorer), data, split, protocol=Protocol(), seed=0, grid={}, tune_metric=None
        )
        apply_metrics(METRICS, data.Y[split.test_indices], output.scores, output.predictions)
        pack_outputs(output.scores, output.predictions)
