"""ACML: asymmetric label correlation.

The authors' test for a direction between two labels is vacuous: it takes a distance correlation of
two observations, which is always 1, so its edges are rounding noise. In exact arithmetic there are
none, and V is the labels' cosine matrix.
"""

import math
from collections.abc import Callable
from typing import override

import numpy as np

from benchmlml.kit import Array, Matrix, SharedWork, check_boolean, check_number
from benchmlml.kit.gram import Gram
from benchmlml.kit.labels import label_cosine
from benchmlml.kit.proximal import SolverResult, proximal_gradient, soft_threshold
from benchmlml.kit.spectral import spectral_norm
from benchmlml_baselines.single_view._intercept import InterceptOption, OptionalInterceptEstimator


def _compute_step_constant(gram: Gram, V: Array, alpha: float) -> float:
    return math.hypot(math.sqrt(2) * gram.norm, alpha * spectral_norm(V))


def make_proximal_step(
    gram: Gram, V: Array, alpha: float, beta: float, theta: float
) -> Callable[[Array], Array]:
    """Return Φ: one proximal step from a ridge solution U of weight θ, where the data gradient is −θU."""
    L = _compute_step_constant(gram, V, alpha)
    descent = (1 + theta / L) * np.eye(len(V)) - alpha / L * V
    return lambda U: soft_threshold(U @ descent, beta / L)


class ACML(OptionalInterceptEstimator):
    """Asymmetric label correlation (Bao et al., 2021).

    The objective is ½‖XW − Y‖² + (α/2)·tr(WVWᵀ) + β‖W‖₁ over W (d x l). The authors' program returns to the
    ridge solution in every iteration, so it takes only one proximal step.

    Parameters
    ----------
    alpha, beta : float
        The weights α and β.
    theta : float
        The weight of the ridge regression that gives the first iterate.
    iterated : bool
        Whether to run up to 100 accelerated iterations, as the paper describes.
    intercept : bool or "auto"
        Whether to append a column of ones, which the authors' program lacks. "auto" appends it if the
        features are centred.
    """

    def __init__(
        self,
        alpha: float = 2**-6,
        beta: float = 2**-4,
        theta: float = 1,
        iterated: bool = False,
        intercept: InterceptOption = "auto",
    ) -> None:
        self.alpha = alpha
        self.beta = beta
        self.theta = theta
        self.iterated = iterated
        self.intercept = intercept

    @override
    def check_params(self) -> None:
        super().check_params()
        check_number("alpha", self.alpha)
        check_number("beta", self.beta)
        check_number("theta", self.theta, exclusive=True)
        check_boolean("iterated", self.iterated)

    @override
    def _fit(self, X: Matrix, Y: Array, shared: SharedWork) -> None:
        problem = self._least_squares(X, shared, lambda: Y)
        gram, start = problem.gram, problem.ridge(self.theta)
        V = shared.get("label cosine", lambda: label_cosine(Y))
        if self.iterated:
            run = proximal_gradient(
                gram.make_hessian(self.alpha * V),
                problem.B,
                start,
                L=_compute_step_constant(gram, V, self.alpha),
                beta=self.beta,
                max_iter=100,
                monitor=lambda W, smooth: (smooth + problem.zero_error) / 2 + self.beta * np.abs(W).sum(),
                tol=1e-5,
            )
        else:
            run = SolverResult(
                make_proximal_step(gram, V, self.alpha, self.beta, self.theta)(start), n_iter=1
            )
        self._accept(problem, run, "alpha")
        self.threshold_ = 0.5
