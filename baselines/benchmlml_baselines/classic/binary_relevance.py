"""Binary relevance: an independent logistic regression for each label."""

from typing import override

import numpy as np
from scipy.special import expit
from skmultilearn import problem_transform

from benchmlml.kit import Array, Matrix
from benchmlml_baselines.classic._transformation import Transformation


class BinaryRelevance(Transformation):
    """One logistic regression per label, on L2-normalised rows.

    Parameters
    ----------
    C : float
        The reciprocal of the weight of the L2 penalty.
    """

    @override
    def _fit_varying(self, X: Matrix, Y: Array) -> None:
        learners = self._fit_transformation(problem_transform.BinaryRelevance, X, Y).classifiers_
        self._weights = np.vstack([learner.coef_ for learner in learners]).T
        self._intercepts = np.hstack([learner.intercept_ for learner in learners])

    @override
    def _score_varying(self, X: Matrix) -> Array:
        return expit(X @ self._weights + self._intercepts)
