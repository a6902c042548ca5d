"""A classifier chain: each label's logistic regression also sees the labels before it in a random order.

It trains on the true earlier labels. At prediction, their probabilities take their place by default: with
hard predictions, a long chain sees far fewer positive labels than in training, and its errors accumulate.
"""

from typing import override

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state
from skmultilearn import problem_transform

from benchmlml.kit import Array, Matrix
from benchmlml_baselines.classic._transformation import Transformation


class ClassifierChain(Transformation):
    """A chain of logistic regressions on L2-normalised rows.

    Parameters
    ----------
    C : float
        The reciprocal of the weight of the L2 penalty.
    random_state : int or None
        The seed of the label order.
    propagate : {"probabilities", "predictions"}
        What replaces the earlier labels at prediction. The paper has 0/1 predictions.
    """

    def __init__(
        self, C: float = 10.0, random_state: int | None = 0, propagate: str = "probabilities"
    ) -> None:
        super().__init__(C)
        self.random_state = random_state
        self.propagate = propagate

    @override
    def check_params(self) -> None:
        super().check_params()
        if self.propagate not in ("probabilities", "predictions"):
            raise ValueError(f"propagate must be 'probabilities' or 'predictions', not {self.propagate!r}.")

    @override
    def _fit_varying(self, X: Matrix, Y: Array) -> None:
        # scikit-multilearn's own `order` returns the columns in the chain's order, so Y is permuted here.
        self._order = check_random_state(self.random_state).permutation(Y.shape[1])
        self._links = self._fit_transformation(
            problem_transform.ClassifierChain, X, Y[:, self._order]
        ).classifiers_

    @override
    def _score_varying(self, X: Matrix) -> Array:
        d = X.shape[1]
        logits = X @ np.column_stack([link.coef_[0, :d] for link in self._links])
        earlier = np.zeros(logits.shape, order="F")
        for position, link in enumerate(self._links):
            logits[:, position] += earlier[:, :position] @ link.coef_[0, d:] + link.intercept_[0]
            earlier[:, position] = (
                expit(logits[:, position]) if self.propagate == "probabilities" else logits[:, position] > 0
            )
        return expit(logits)[:, np.argsort(self._order)]
